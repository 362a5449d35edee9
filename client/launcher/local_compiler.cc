#include "client/launcher/local_compiler.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/environment.h"
#include "base/status_macros.h"
#include "client/cli/file_system.h"
#include "client/cli/files.h"
#include "client/launcher/process.h"
#include "client/source/text_file.h"
#include "proto/command/compilers.h"
#include "proto/command/uncached.h"
#include "proto/identity/digest.h"
#include "storage/platform.h"

namespace shadercache::launcher {
namespace {

namespace fs = std::filesystem;

// A library that the stamp does not cover can change the version.
constexpr std::chrono::minutes kVersionNoteLifetime(1);

// A copy of this program that bears a compiler's name starts at its own folder, so that two copies
// cannot keep finding each other.
std::vector<fs::path> FoldersToSearch() {
  std::vector<fs::path> folders;
  for (const absl::string_view folder : absl::StrSplit(Variable("PATH"), kIsWindows ? ';' : ':')) {
    std::string text(folder);
    if (kIsWindows) std::erase(text, '"');
    folders.push_back(platform::PathFromUtf8(text.empty() ? "." : text));
  }
  const fs::path own = OwnProgram();
  if (!command::CompilerOfProgram(own.filename().string())) return folders;
  const auto holds_own = [&](const fs::path& folder) {
    return cli::FileIdOf(folder / own.filename()) == cli::FileIdOf(own);
  };
  const auto found = std::ranges::find_if(folders, holds_own);
  std::rotate(folders.begin(), found, folders.end());
  return folders;
}

// Windows' users make a copy where others make a link.
bool IsOwnProgram(const fs::path& path) {
  const fs::path own = OwnProgram();
  const auto size_of = [](const fs::path& file) {
    return platform::InfoOf(file).value_or(platform::FileInfo()).bytes;
  };
  return size_of(path) == size_of(own) && (cli::FileIdOf(path) == cli::FileIdOf(own) ||
                                           source::ReadFile(path) == source::ReadFile(own));
}

bool IsScript(const fs::path& path) {
  const auto file = platform::MappedFile::Open(path, platform::MappedFile::Access::kRead);
  return file != nullptr && !file->bytes().starts_with(kIsWindows ? "MZ" : "\177ELF");
}

std::string StampOfFile(const fs::path& path) {
  const std::optional<platform::FileInfo> info = platform::InfoOf(path);
  if (!info) return "";
  return absl::StrCat(cli::FileIdOf(path).value_or(cli::FileId()).second, ".", info->bytes, ".",
                      info->written.time_since_epoch().count(), ",");
}

std::string StampOfCompiler(command::Compiler compiler, const fs::path& program) {
  std::string stamp = StampOfFile(program);
  const std::vector<std::string> libraries = command::LibraryPrefixes(compiler);
  const fs::path folder = libraries.empty() ? "" : platform::RealPath(program).parent_path();
  for (const std::string& library : libraries) {
    for (const char* place : {"", "../lib/"})
      stamp += StampOfFile(folder / absl::StrCat(place, library, kIsWindows ? ".dll" : ".so"));
  }
  return stamp;
}

}  // namespace

absl::StatusOr<fs::path> FindCompiler(const std::string& program) {
  const bool lacks_extension = kIsWindows && !absl::EndsWithIgnoreCase(program, ".exe");
  fs::path name = platform::PathFromUtf8(lacks_extension ? program + ".exe" : program);
  if (name.has_parent_path() && !IsProgram(name))
    return absl::NotFoundError("there is no program " + program);
  if (name.has_parent_path() && !IsOwnProgram(name)) return name;
  for (const fs::path& folder : FoldersToSearch()) {
    fs::path path = folder / name.filename();
    if (IsProgram(path) && !IsOwnProgram(path)) return path;
  }
  return absl::NotFoundError("there is no " + name.filename().string() + " on the PATH");
}

absl::StatusOr<LocalCompiler> Identify(const fs::path& program) {
  const command::Compiler kind = *command::CompilerOfProgram(program.filename().string());
  if (kind == command::Compiler::kDxc && !Variable("DXC_DXIL_DLL_PATH").empty()) {
    return Uncacheable(command::Uncached::kUnknownVersion,
                       "DXC_DXIL_DLL_PATH gives it a validator that a daemon may not have");
  }
  LocalCompiler compiler{.path = platform::Utf8Of(platform::Absolute(program)),
                         .stamp = StampOfCompiler(kind, program)};
  const fs::path note = platform::CacheDirectory() / "versions" / Digest::Of(compiler.path).hex();
  const std::string noted = source::ReadFile(note).value_or("");
  const std::string lead = compiler.stamp + "\n";
  const std::optional<platform::FileInfo> info = platform::InfoOf(note);
  if (info && abs(std::chrono::system_clock::now() - info->written) < kVersionNoteLifetime &&
      noted.starts_with(lead)) {
    compiler.identity = noted.substr(lead.size());
  } else if (IsScript(program)) {
    return Uncacheable(
        command::Uncached::kCompilerIsScript,
        compiler.path + " is a script, which may add flags that the cache cannot see");
  } else {
    compiler.identity = IdentityOf(kind, OutputOf(program, VersionFlag(kind))).value_or("");
    cli::WriteAtomically(note, lead + compiler.identity).IgnoreError();
  }
  if (command::CompilerOfIdentity(compiler.identity) == kind) return compiler;
  return Uncacheable(command::Uncached::kUnknownVersion, compiler.path + " names no version");
}

bool IsCopyOf(const LocalCompiler& one, const LocalCompiler& other) {
  const auto sizes_in = [](const std::string& stamp) {
    const std::vector<std::string> fields = absl::StrSplit(stamp, absl::ByAnyChar(".,"));
    std::vector<std::string> sizes;
    for (size_t i = 1; i < fields.size(); i += 3) sizes.push_back(fields[i]);
    return sizes;
  };
  return one.identity == other.identity && sizes_in(one.stamp) == sizes_in(other.stamp);
}

absl::StatusOr<LocalCompiler> CompilerNamed(const std::string& name) {
  if (command::CompilerOfIdentity(name) && !IsProgram(platform::PathFromUtf8(name)))
    return LocalCompiler{.identity = name};
  if (!command::CompilerOfProgram(name))
    return absl::InvalidArgumentError(name + " is none of dxc, slangc, glslc and glslangValidator");
  ASSIGN_OR_RETURN(const fs::path program, FindCompiler(name));
  return Identify(program);
}

bool WantsExactOutput() {
  const std::string value =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(Variable("SHADERCACHE_EXACT")));
  return !value.empty() && value != "0" && value != "false" && value != "no" && value != "off";
}

}  // namespace shadercache::launcher
