#pragma once

#include <iterator>
#include <map>
#include <sstream>

#include "test/support/files.h"
#include "test/support/shader_runner.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

/// The cases of test/cases whose fault no made-up input shows, each with its right result.
inline const std::map<std::string, uint32_t> kHiddenCases = {
    {"hidden-negate-packed-flags", 4294967287},
    {"hidden-scan-matching-keys", 2150},
    {"hidden-scan-thin-shell", 1577}};

/// The first word that `code` writes, given the input that shows the fault of that case.
inline uint32_t ResultOnHiddenInput(const std::string& name, const std::string& code) {
  std::istringstream text(ReadFile(fs::path(CasePath(name)).replace_filename("input.txt")));
  const std::vector<uint32_t> words(std::istream_iterator<uint32_t>(text), {});
  Gpu gpu(/*validation_layer=*/false);
  const spirv::Module module = ModuleOf(code);
  ShaderRunner runner(gpu, module);
  const std::span<uint32_t> source = runner.Regions<uint32_t>("binding 0:0").at(0);
  for (size_t i = 0; i < source.size(); ++i) source[i] = words.at(i % words.size());
  runner.Run(runner.Load(module));
  return runner.Regions<uint32_t>("binding 0:1").at(0)[0];
}

}  // namespace shadercache::testing
