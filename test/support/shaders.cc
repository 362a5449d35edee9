#include "test/support/shaders.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <stdexcept>

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <spirv-tools/libspirv.hpp>

#include "compiler/spirv/parse.h"

namespace shadercache::testing {
namespace {

std::string BytesOf(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

std::string Translate(glslang::EShSource language, EShLanguage stage, const std::string& source,
                      uint32_t spirv_version) {
  static const bool initialized = glslang::InitializeProcess();
  glslang::TShader shader(stage);
  const char* text = source.c_str();
  shader.setStrings(&text, 1);
  shader.setEntryPoint("main");
  shader.setEnvInput(language, stage, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_3);
  shader.setEnvTarget(glslang::EShTargetSpv,
                      static_cast<glslang::EShTargetLanguageVersion>(spirv_version));
  const auto rules = static_cast<EShMessages>(
      EShMsgSpvRules | EShMsgVulkanRules |
      (language == glslang::EShSourceHlsl ? EShMsgReadHlsl : EShMsgDefault));
  glslang::TProgram program;
  program.addShader(&shader);
  if (!initialized || !shader.parse(GetDefaultResources(), 460, false, rules) ||
      !program.link(rules)) {
    throw std::runtime_error(source + "\n" + shader.getInfoLog() + program.getInfoLog());
  }
  std::vector<uint32_t> words;
  glslang::SpvOptions options;
  options.disableOptimizer = true;
  glslang::GlslangToSpv(*program.getIntermediate(stage), words, &options);
  return BytesOf(words);
}

}  // namespace

std::string Glsl(const std::string& stage, const std::string& source, uint32_t spirv_version) {
  static const std::map<std::string, EShLanguage> stages = {
      {"vert", EShLangVertex},    {"tesc", EShLangTessControl}, {"tese", EShLangTessEvaluation},
      {"geom", EShLangGeometry},  {"frag", EShLangFragment},    {"comp", EShLangCompute},
      {"task", EShLangTask},      {"mesh", EShLangMesh},        {"rgen", EShLangRayGen},
      {"rint", EShLangIntersect}, {"rahit", EShLangAnyHit},     {"rchit", EShLangClosestHit},
      {"rmiss", EShLangMiss},     {"rcall", EShLangCallable}};
  return Translate(glslang::EShSourceGlsl, stages.at(stage), "#version 460\n" + source,
                   spirv_version);
}

std::string Hlsl(const std::string& source) {
  return Translate(glslang::EShSourceHlsl, EShLangFragment, source, spirv::Version(1, 0));
}

std::string Kernel(const std::string& statements) {
  return Glsl("comp", R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Src { uint src[]; };
    layout(binding = 1) buffer Dst { uint dst[]; };
    void main() {
      uint id = gl_GlobalInvocationID.x;
  )" + statements + "}");
}

std::string WordWriter(int word) {
  return Glsl("comp",
              R"(
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Word { uint value; };
    layout(push_constant) uniform Push { Word word; };
    void main() { word.value = )" +
                  std::to_string(word) + "; }",
              spirv::Version(1, 5));
}

std::string NumberedShader(int number) {
  return Kernel("dst[id] = src[id] * 3u + " + std::to_string(1000 + number) + "u;");
}

std::string PaddedShader(int number, size_t bytes) {
  spirv::Module module = ModuleOf(NumberedShader(number));
  std::mt19937 random(number);
  for (size_t added = 0; added < bytes; added += 50'000) {
    std::string text(50'000, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
    module.globals.insert(std::ranges::find(module.globals, spv::OpSource, &spirv::Instruction::op),
                          {.op = spv::OpSourceExtension, .operands = spirv::StringWords(text)});
  }
  return Serialize(module);
}

std::string WriteNumberedShaders(const std::string& folder, int first, int count) {
  std::filesystem::create_directories(folder);
  for (int i = first; i < first + count; ++i)
    std::ofstream(folder + "/" + std::to_string(i) + ".spv", std::ios::binary) << NumberedShader(i);
  return folder;
}

std::string Assemble(const std::string& text) {
  std::string errors;
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer([&](auto, auto, auto, const char* message) { errors += message; });
  std::vector<uint32_t> words;
  if (!tools.Assemble(text, &words)) throw std::runtime_error(errors);
  words[1] = spirv::Version(1, 3);
  return BytesOf(words);
}

std::string Disassemble(const std::string& bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  std::string text;
  if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Disassemble(words, &text)) {
    throw std::runtime_error("cannot disassemble");
  }
  return text;
}

spirv::Module ModuleOf(const std::string& bytes) { return spirv::Parse(bytes).value(); }

}  // namespace shadercache::testing
