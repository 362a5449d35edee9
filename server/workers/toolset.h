#pragma once

#include <array>
#include <memory>
#include <vector>

#include "proto/identity/input_kind.h"
#include "server/workers/device_probe.h"

namespace shadercache {

/// The toolchains, front ends and device that workers use. Fixed when the daemon starts.
struct Toolset {
  const std::string& FrontEndFor(InputKind kind) const {
    return front_end_fingerprints[static_cast<size_t>(kind)];
  }

  /// The template for every job: it holds the limits and the front ends, and names no device.
  internal::Job job;
  /// The default one first.
  std::vector<v1::Toolchain> toolchains;
  /// The index of the toolchain for modules that are too new for the default. 0 if none is newer.
  size_t newest = 0;
  /// Raw bytes, indexed by `InputKind`. Empty for SPIR-V.
  std::array<std::string, 3> front_end_fingerprints;
  std::unique_ptr<DeviceProbe> device;
};

}  // namespace shadercache
