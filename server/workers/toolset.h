#pragma once

#include <array>
#include <memory>
#include <vector>

#include "proto/identity/input_kind.h"
#include "server/workers/device_probe.h"

namespace shadercache {

/// What the workers have to work with. Fixed when the daemon starts.
struct Toolset {
  const std::string& FrontEndFor(InputKind kind) const {
    return front_end_fingerprints[static_cast<size_t>(kind)];
  }

  /// Holds the limits and the front ends, and names no device, for each job to start from.
  internal::Job job;
  /// The default one first.
  std::vector<v1::Toolchain> toolchains;
  /// Which of them takes the modules that are too new for the default. 0 if none is newer.
  size_t newest = 0;
  /// By kind of input, as an entry has it: bytes, and none for SPIR-V.
  std::array<std::string, 3> front_end_fingerprints;
  std::unique_ptr<DeviceProbe> device;
};

}  // namespace shadercache
