#pragma once

#include <string>

#include "compiler/spirv/module.h"

namespace shadercache::testing {

// All throw on bad input.

/// SPIR-V from GLSL 4.60, which gets its #version line here. `stage` is glslang's name for it:
/// "vert", "frag", "comp", "rgen" and so on.
std::string Glsl(const std::string& stage, const std::string& source,
                 uint32_t spirv_version = spirv::Version(1, 3));
/// Unlegalized SPIR-V from an HLSL pixel shader named main.
std::string Hlsl(const std::string& source);

/// A compute shader that runs `statements` with `id`, and the arrays of words `src` and `dst`.
std::string Kernel(const std::string& statements);
/// For layer-probe: it writes `word` through the address in its push constants.
std::string WordWriter(int word);
/// A small shader that differs for each `number`.
std::string NumberedShader(int number);
/// The same, with about `bytes` of source text, which no recipe removes.
std::string PaddedShader(int number, size_t bytes);
/// As NUMBER.spv. Returns the folder.
std::string WriteNumberedShaders(const std::string& folder, int first, int count);

/// As SPIR-V 1.3, whatever it holds.
std::string Assemble(const std::string& text);
std::string Disassemble(const std::string& bytes);
spirv::Module ModuleOf(const std::string& bytes);

/// `text` with its first `from` replaced.
inline std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  const size_t at = text.find(from);
  if (at == std::string::npos) throw std::runtime_error("no \"" + from + "\" in " + text);
  return text.replace(at, from.size(), to);
}

}  // namespace shadercache::testing
