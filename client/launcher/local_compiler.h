#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

namespace shadercache::launcher {

/// Looks for a name on the PATH, past this program and the links to it. A path is taken as it is.
/// Returns NotFound.
absl::StatusOr<std::filesystem::path> FindCompiler(const std::string& program);

/// A compiler on this machine.
struct LocalCompiler {
  /// Absolute.
  std::string path;
  std::string identity;
  /// Changes when it, or a library of its own, is replaced.
  std::string stamp;
};

/// Runs the compiler for its version, unless that was noted a short while ago. Fails with
/// `Uncacheable`.
absl::StatusOr<LocalCompiler> Identify(const std::filesystem::path& program);

/// For what an option names: a program, or an identity as `stats` lists them. For an identity, only
/// that member is set.
absl::StatusOr<LocalCompiler> CompilerNamed(const std::string& name);

/// Whether SHADERCACHE_EXACT asks for compilers' own bytes.
bool WantsExactOutput();

/// Whether the two have the same version, and files of the same sizes.
bool IsCopyOf(const LocalCompiler& one, const LocalCompiler& other);

}  // namespace shadercache::launcher
