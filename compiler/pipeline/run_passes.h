#pragma once

#include <absl/status/statusor.h>

#include "compiler/passes/hide_extensions.h"
#include "compiler/passes/shield_floats.h"
#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {

inline constexpr char kDeadCode[] = "eliminate-dead-code-aggressive";
/// One of ours. If it changes anything, dead code is removed after it.
inline constexpr char kDropOverwrittenOutputs[] = "drop-overwritten-outputs";
/// Ours too. spirv-opt's trim-capabilities is missing from older versions, and keeps more.
inline constexpr char kDropUnusedCapabilities[] = "drop-unused-capabilities";
/// Ours too.
inline constexpr char kFoldExactConstants[] = "fold-exact-constants";

/// Whether a name in a list of passes is one of ours, which no toolchain knows.
bool IsOwnPass(const std::string& pass);

/// A module as spirv-opt must be given it, so that `passes` keep its push constants, leave its
/// float arithmetic alone, and do not shy from its extensions.
class StockRun {
 public:
  StockRun(spirv::Module module, const Passes& passes);

  const std::string& input() const { return input_; }
  TargetEnv env() const { return env_; }
  /// What spirv-opt made of `input`, less what was added for it. Aborted if that is not SPIR-V.
  absl::StatusOr<spirv::Module> Read(const std::string& output) const;

 private:
  TargetEnv env_;
  passes::FloatShield shield_;
  passes::HiddenExtensions hidden_;
  std::string input_;
};

/// Runs passes, the toolchain's and ours, on `module`, keeping its whole interface and its exact
/// float arithmetic, and reads the result back without validating it. Fails as
/// `Toolchain::Optimise` does, and with Aborted for output that is not SPIR-V.
absl::StatusOr<spirv::Module> RunPasses(Toolchain& toolchain, const spirv::Module& module,
                                        const Passes& passes);

/// `passes` less those whose names are in `names`.
Passes Without(Passes passes, const Passes& names);

}  // namespace shadercache
