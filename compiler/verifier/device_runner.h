#pragma once

#include <map>

#include "compiler/verifier/gpu/rig.h"
#include "compiler/verifier/trials/campaign.h"
#include "compiler/verifier/verifier.h"

namespace shadercache::verifier {

/// What all of a module's entry points are checked with.
struct Bench {
  Device& device;
  Memory& memory;
  Toolchain& toolchain;
  const Verifier::Progress& progress;
  /// May be null.
  Files* evidence = nullptr;
  /// What `progress` is told that the candidate is.
  internal::Subject candidate = internal::SUBJECT_CANDIDATE;
};

struct Shader {
  const spirv::Index& index;
  const spirv::EntryPoint& entry;
};

/// Runs the instrumented copies of two modules from `IsolateEntryPoint`, and builds each only when
/// it is first needed. The arguments must outlive it.
class DeviceRunner final : public Runner {
 public:
  DeviceRunner(const Bench& bench, Rig& rig, const Plan& plan, const spirv::Index& reference,
               const spirv::Index& candidate)
      : bench_(bench), rig_(rig), plan_(plan), reference_(reference), candidate_(candidate) {}

  uint64_t heap_address() const override { return rig_.heap_address(); }
  /// Returns Aborted if the driver refuses a copy of the candidate, and Unimplemented if a copy
  /// cannot be run for any other reason.
  absl::StatusOr<std::vector<State>> Run(Copy copy, std::span<const Trial> trials) override;

  /// How long the driver has spent compiling.
  absl::Duration driver_time() const { return driver_time_; }

 private:
  absl::StatusOr<Rig::Program> Build(Copy copy);

  const Bench& bench_;
  Rig& rig_;
  const Plan& plan_;
  const spirv::Index& reference_;
  const spirv::Index& candidate_;
  absl::Duration driver_time_;
  std::map<Copy, Rig::Program> programs_;
};

}  // namespace shadercache::verifier
