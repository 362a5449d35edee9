#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace shadercache::command {

enum class Compiler { kDxc, kSlangc, kGlslc, kGlslang };
inline constexpr std::array kCompilerNames = {"dxc", "slangc", "glslc", "glslangValidator"};

inline const char* Name(Compiler compiler) {
  return kCompilerNames.at(static_cast<size_t>(compiler));
}

/// By a program's name or path, in any case and with any version after it: "dxc-3.7", "GLSLC.EXE".
std::optional<Compiler> CompilerOfProgram(const std::string& program);

/// The argument that has it print its version.
const char* VersionFlag(Compiler compiler);

/// Its name, a space and its version, from what `VersionFlag` printed. One release has one identity
/// on Windows and Linux. Empty if the text names no version.
std::optional<std::string> IdentityOf(Compiler compiler, const std::string& printed);
/// Empty if the text is no identity.
std::optional<Compiler> CompilerOfIdentity(const std::string& identity);

/// How the names start of the libraries that belong to it, in its own folder or in ../lib.
std::vector<std::string> LibraryPrefixes(Compiler compiler);

}  // namespace shadercache::command
