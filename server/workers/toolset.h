#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "proto/identity/input_kind.h"
#include "server/workers/device_probe.h"

namespace shadercache {

/// The toolchains, front ends and device that workers use. Fixed when the daemon starts.
struct Toolset {
  /// Not for a command.
  const std::string& FrontEndFor(InputKind kind) const {
    return front_end_fingerprints[static_cast<size_t>(kind)];
  }
  /// As `FrontEndFor`, and for a command its compiler's fingerprint, if the daemon has that.
  std::string FrontEndOf(const std::string& input) const;
  /// Returns FailedPrecondition if the daemon lacks the compiler of that command.
  absl::StatusOr<const internal::InstalledCompiler*> CompilerFor(const std::string& command) const;

  /// The template for every job: it holds the limits and the front ends, and names no device.
  internal::Job job;
  /// The default one first.
  std::vector<v1::Toolchain> toolchains;
  /// The index of the toolchain for modules that are too new for the default. 0 if none is newer.
  size_t newest = 0;
  /// Raw bytes, indexed by `InputKind` and empty for SPIR-V, with one for each of `compilers` in
  /// the place of commands.
  std::vector<std::string> front_end_fingerprints = {"", "", ""};
  std::vector<internal::InstalledCompiler> compilers;
  /// The newest glslc among those, for GLSL that the built-in glslang does not know.
  std::optional<internal::InstalledCompiler> newer_glslc;
  std::unique_ptr<DeviceProbe> device;
};

}  // namespace shadercache
