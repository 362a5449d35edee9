#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/child_process.h"
#include "proto/identity/options.h"
#include "shadercache/internal/optimiser.pb.h"

namespace shadercache {

/// What a module is validated against. Nothing in it is automatic.
struct Rules {
  TargetEnv env = TargetEnv::kVulkan10;
  BlockLayout layout = BlockLayout::kStandard;
  /// Allows what legalization is meant to remove.
  bool before_legalization = false;
};

using Passes = std::vector<std::string>;

/// A version of SPIRV-Tools. Modules are little-endian bytes. For one thread at a time.
///
/// Where the tool runs in a process of its own, any call can also fail as `ChildProcess` does:
/// with Aborted, DeadlineExceeded, ResourceExhausted or Unavailable.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  virtual const internal::ToolchainDescription& description() const = 0;

  /// Returns InvalidArgument with the validator's message.
  virtual absl::Status Validate(const std::string& module, const Rules& rules) = 0;

  /// Runs passes on a valid module, telling them to preserve its bindings, specialization constants
  /// and stage interface. Does not validate the result.
  /// Returns NotFound for an unknown pass, InvalidArgument for a bad argument to one, and Aborted
  /// if one fails.
  virtual absl::StatusOr<std::string> Optimise(const std::string& module, TargetEnv env,
                                               const Passes& passes) = 0;
};

/// The linked library, in this process: a crash of it is ours.
std::unique_ptr<Toolchain> MakeLibraryToolchain();

/// The linked library in a long-lived child, so that its crashes cost no Vulkan device.
absl::StatusOr<std::unique_ptr<Toolchain>> StartLinkedToolchain(const ProcessLimits& limits);

/// The spirv-opt and spirv-val in `directory` or its bin folder.
/// Returns FailedPrecondition if they are missing or too old to preserve an interface.
absl::StatusOr<std::unique_ptr<Toolchain>> OpenProgramToolchain(const std::string& directory,
                                                                const ProcessLimits& limits);

// The last two read `limits` at each call, so it must outlive them.

/// Puts the tool's name before the message of a failure of its process.
absl::Status Blame(const char* tool, const absl::Status& status);

/// What either toolchain answers when SPIRV-Tools refuses a flag with `complaint`.
absl::Status BadPass(const std::string& complaint);

}  // namespace shadercache
