#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "proto/identity/front_end_options.h"

namespace shadercache {

// These mirror options.proto, number for number, for code that must not need protobuf.
// The names are the command line's, and those of the canonical encoding.

enum class Level { kPerformance, kSize, kNone };
inline constexpr std::array kLevelNames = {"performance", "size", "none"};

enum class TargetEnv {
  kAutomatic,
  kVulkan10,
  kVulkan11,
  kVulkan11Spirv14,
  kVulkan12,
  kVulkan13,
  kVulkan14
};
inline constexpr std::array kTargetEnvNames = {
    "auto", "vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3", "vulkan1.4"};

enum class BlockLayout { kAutomatic, kStandard, kRelaxed, kStd430, kScalar };
inline constexpr std::array kBlockLayoutNames = {"auto", "standard", "relaxed", "std430", "scalar"};

inline const char* Name(Level level) { return kLevelNames.at(static_cast<size_t>(level)); }
inline const char* Name(TargetEnv env) { return kTargetEnvNames.at(static_cast<size_t>(env)); }
inline const char* Name(BlockLayout layout) {
  return kBlockLayoutNames.at(static_cast<size_t>(layout));
}

struct BindingPoint {
  uint32_t set = 0;
  uint32_t binding = 0;

  friend auto operator<=>(const BindingPoint&, const BindingPoint&) = default;
};

/// "SET:BINDING".
std::string Name(const BindingPoint& point);

struct BindlessGuard {
  BindingPoint table;
  BindingPoint metadata;
  std::vector<uint32_t> default_types;

  friend bool operator==(const BindlessGuard&, const BindlessGuard&) = default;
};

/// The name of that pass of ours in a list of passes.
inline constexpr char kHoistSamples[] = "hoist-samples";

/// How to compile a shader. options.proto documents each field.
struct Options {
  Level level = Level::kPerformance;
  TargetEnv target_env = TargetEnv::kAutomatic;
  BlockLayout block_layout = BlockLayout::kAutomatic;
  std::vector<std::string> passes;
  std::vector<std::string> skip_passes;
  bool strip = false;
  bool drop_unused_bindings = false;
  std::vector<BindlessGuard> guard_bindless;
  bool clamp_fetch = false;
  bool hoist_samples = false;
  FrontEndOptions front_end;

  friend bool operator==(const Options&, const Options&) = default;
};

/// "scalar-replacement" for "scalar-replacement=100".
std::string PassName(std::string_view pass);

/// Gives the one spelling of all options that mean the same. Idempotent.
/// Returns InvalidArgument for too many passes, text that cannot name a pass, guards that clash, or
/// bad options for a front end.
absl::StatusOr<Options> Canonical(Options options);

/// The bytes that are hashed, as docs/formats.md gives them. `options` must be canonical.
/// A field at its default adds nothing, so that a new option leaves old ids as they were.
std::string Encode(const Options& options);

/// Whether a named pass changes on purpose what a shader does, or how it is bound.
bool ChangesMeaning(const std::string& pass);

}  // namespace shadercache
