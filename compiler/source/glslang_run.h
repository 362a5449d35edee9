#pragma once

#include <string>
#include <vector>

#include "compiler/spirv/module.h"
#include "proto/identity/options.h"
#include "proto/identity/stages.h"
#include "proto/source/bundle.h"

// One run of glslang. Each returns InvalidArgument with the errors of diagnostics.h, one to a line.

namespace shadercache::source {

struct Target {
  FrontEndOptions options;
  /// One of `kStages`.
  const StageNames* stage = nullptr;
  TargetEnv env = TargetEnv::kVulkan10;
};

struct Translation {
  spirv::Module module;
  std::vector<std::string> warnings;
};

std::string EntryPointOf(const Bundle& bundle, const FrontEndOptions& options);

absl::StatusOr<std::string> Preprocess(const Bundle& bundle, const Target& target);
/// It leaves -finvert-y to the caller.
absl::StatusOr<Translation> Translate(const Bundle& bundle, const Target& target);

}  // namespace shadercache::source
