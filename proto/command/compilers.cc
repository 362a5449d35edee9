#include "proto/command/compilers.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace shadercache::command {
namespace {

constexpr size_t kMaxIdentityBytes = 256;
// Git shortens a commit's name to at least this, and builds differ in how much more they print.
constexpr size_t kCommitDigits = 7;

bool IsCommit(absl::string_view word) {
  return word.size() >= kCommitDigits && std::ranges::all_of(word, absl::ascii_isxdigit);
}

// "dxcompiler.dll: 1.8 - 1.8.2407.7 (416fab6b5); dxil.dll: 1.8(101.8.2407.12)" on Windows, and
// "libdxcompiler.so: 1.8(dev;4662-416fab6b); libdxil.so: 1.8" on Linux.
std::string DxcVersion(const std::string& line) {
  const size_t start = line.find(": ");
  if (start == std::string::npos || !absl::StrContains(line.substr(0, start), "dxcompiler"))
    return "";
  const size_t validator = line.find("; ", start);
  const std::vector<std::string> words = absl::StrSplit(
      line.substr(start + 2, validator - start - 2), absl::ByAnyChar(" ();-,"), absl::SkipEmpty());
  if (words.empty()) return "";
  const auto commit = std::ranges::find_if(words, IsCommit);
  const std::string version = commit == words.end()
                                  ? absl::StrJoin(words, " ")
                                  : words.front() + " " + commit->substr(0, kCommitDigits);
  // Older releases sign their output only if they find that library.
  return validator == std::string::npos ? version : version + " with dxil";
}

std::string VersionIn(Compiler compiler, const std::vector<std::string>& lines) {
  absl::string_view first = lines.front();
  switch (compiler) {
    case Compiler::kDxc:
      return DxcVersion(lines.front());
    case Compiler::kSlangc:
      // A build from source says "unknown".
      return first.find_first_of("0123456789") <= 1 ? lines.front() : "";
    case Compiler::kGlslc:
      if (!absl::StartsWith(first, "shaderc ")) return "";
      return absl::StrJoin(lines.begin(), std::ranges::find(lines, ""), ", ").substr(8);
    case Compiler::kGlslang:
      if (!absl::ConsumePrefix(&first, "Glslang Version: ")) return "";
      return std::string(first.substr(first.find(':') + 1));
  }
  return "";
}

}  // namespace

std::optional<Compiler> CompilerOfProgram(const std::string& program) {
  std::string name = absl::AsciiStrToLower(program.substr(program.find_last_of("/\\") + 1));
  name.erase(std::ranges::find_if_not(name, absl::ascii_isalpha), name.end());
  if (name == "glslang") return Compiler::kGlslang;
  for (size_t i = 0; i < kCompilerNames.size(); ++i) {
    if (absl::EqualsIgnoreCase(name, kCompilerNames[i])) return static_cast<Compiler>(i);
  }
  return std::nullopt;
}

const char* VersionFlag(Compiler compiler) {
  return compiler == Compiler::kSlangc ? "-version" : "--version";
}

std::optional<std::string> IdentityOf(Compiler compiler, const std::string& printed) {
  std::vector<std::string> lines = absl::StrSplit(printed, '\n');
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  std::string identity = absl::StrCat(Name(compiler), " ", VersionIn(compiler, lines));
  return CompilerOfIdentity(identity) ? std::optional(std::move(identity)) : std::nullopt;
}

std::optional<Compiler> CompilerOfIdentity(const std::string& identity) {
  const size_t space = identity.find(' ');
  const auto* const name = std::ranges::find(kCompilerNames, identity.substr(0, space));
  if (name == kCompilerNames.end() || space >= identity.size() - 1 ||
      identity.size() > kMaxIdentityBytes || !std::ranges::all_of(identity, absl::ascii_isprint))
    return std::nullopt;
  return static_cast<Compiler>(name - kCompilerNames.begin());
}

std::vector<std::string> LibraryPrefixes(Compiler compiler) {
  if (compiler == Compiler::kDxc) return {"dxcompiler", "dxil", "libdxcompiler", "libdxil"};
  if (compiler == Compiler::kSlangc) return {"slang", "libslang"};
  return {};
}

}  // namespace shadercache::command
