// There is no glslang here, so one shader is compiled by Linux's program, and varied.

#include "test/support/process.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

std::string NumberedShader(int number) {
  const auto bytes_of = [](uint32_t word) {
    return std::string(reinterpret_cast<const char*>(&word), sizeof(word));
  };
  static const std::string kModule = [] {
    const TempDir folder;
    const std::string source = WriteFile(folder / "a.comp", R"(#version 460
      layout(binding = 0) buffer Words { uint words[]; };
      void main() { uint id = gl_GlobalInvocationID.x; words[id] = words[id] * 3u + 0x12345678u; })");
    Execute({"glslangValidator", "-V", source, "-o", folder / "a.spv"});
    return ReadFile(folder / "a.spv");
  }();
  return Replaced(kModule, bytes_of(0x12345678), bytes_of(1000 + number));
}

}  // namespace shadercache::testing
