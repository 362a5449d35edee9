#include "compiler/pipeline/rules.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "compiler/spirv/module.h"

namespace shadercache {
namespace {

constexpr char kUseNewerToolchain[] = "start the daemon with --toolchain DIR, naming a newer SDK";

template <typename Enum>
Enum Next(Enum value) {
  return static_cast<Enum>(static_cast<int>(value) + 1);
}

// The validator's parser stops at the first word that is not in its grammar.
bool NamesUnknownWord(const std::string& message) {
  return message.starts_with("Invalid opcode") ||
         message.starts_with("Invalid extended instruction") ||
         (message.starts_with("Invalid ") && absl::StrContains(message, " operand: "));
}

// An extension that another vendor or Khronos has taken up has the old words under a new name, and
// may allow them in more places.
bool MissesNewerExtension(const std::string& message, const std::string& module) {
  if (absl::StrContains(message, "Fragment or GLCompute execution model"))
    return absl::StrContains(module, "SPV_KHR_compute_shader_derivatives");
  constexpr absl::string_view kWanted = "requires one of these extensions: SPV_";
  const size_t wanted = message.find(kWanted.data());
  if (wanted == std::string::npos) return false;
  const size_t vendor_end = message.find('_', wanted + kWanted.size());
  if (vendor_end == std::string::npos) return false;
  const std::string rest = message.substr(vendor_end, message.find(' ', vendor_end) - vendor_end);
  return absl::StrContains(module, "SPV_KHR" + rest + '\0') ||
         absl::StrContains(module, "SPV_EXT" + rest + '\0');
}

absl::Status Explain(const Toolchain& toolchain, const std::string& module,
                     const absl::Status& failure, const Options& options) {
  if (!absl::IsInvalidArgument(failure)) return failure;
  const std::string message = OneLine(failure);
  if (NamesUnknownWord(message) || MissesNewerExtension(message, module)) {
    return absl::UnimplementedError(
        absl::StrCat("the module is newer than the toolchain (", toolchain.description().version(),
                     "), or damaged: ", message, "; ", kUseNewerToolchain));
  }
  std::string rules;
  if (options.target_env != TargetEnv::kAutomatic) {
    absl::StrAppend(&rules, " for ", Name(options.target_env));
  }
  if (options.block_layout != BlockLayout::kAutomatic) {
    absl::StrAppend(&rules, " with ", Name(options.block_layout), " block layout");
  }
  return absl::InvalidArgumentError(absl::StrCat("invalid SPIR-V", rules, ": ", message));
}

absl::Status CheckTarget(const Toolchain& toolchain, uint32_t spirv_version, TargetEnv target) {
  if (target > LoosestRules(toolchain).env) {
    return absl::UnimplementedError(absl::StrCat(Name(target), " is newer than the toolchain (",
                                                 toolchain.description().version(), "); ",
                                                 kUseNewerToolchain));
  }
  if (target != TargetEnv::kAutomatic && target < LowestEnv(spirv_version)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the module is SPIR-V ", spirv::VersionName(spirv_version), ", which ", Name(target),
        " does not take; target ", Name(LowestEnv(spirv_version)), " or later"));
  }
  return absl::OkStatus();
}

}  // namespace

TargetEnv LowestEnv(uint32_t spirv_version) {
  if (spirv_version <= spirv::Version(1, 0)) return TargetEnv::kVulkan10;
  if (spirv_version <= spirv::Version(1, 3)) return TargetEnv::kVulkan11;
  if (spirv_version == spirv::Version(1, 4)) return TargetEnv::kVulkan11Spirv14;
  return spirv_version == spirv::Version(1, 5) ? TargetEnv::kVulkan12 : TargetEnv::kVulkan13;
}

Rules LoosestRules(const Toolchain& toolchain) {
  return {static_cast<TargetEnv>(toolchain.description().newest_env()), BlockLayout::kScalar};
}

std::string OneLine(const absl::Status& status) {
  std::string line = absl::StrReplaceAll(status.message(), {{"\n", " "}});
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

absl::Status CheckStillValid(Toolchain& toolchain, const char* step, const std::string& module,
                             const Rules& rules) {
  absl::Status valid = toolchain.Validate(module, rules);
  if (!absl::IsInvalidArgument(valid)) return valid;
  return absl::AbortedError(absl::StrCat(step, " made the module invalid: ", OneLine(valid)));
}

absl::StatusOr<Rules> FindRules(Toolchain& toolchain, const std::string& module,
                                uint32_t spirv_version, const Options& options,
                                bool before_legalization) {
  RETURN_IF_ERROR(CheckTarget(toolchain, spirv_version, options.target_env));
  Rules strictest{LowestEnv(spirv_version), BlockLayout::kStandard, before_legalization};
  Rules loosest = LoosestRules(toolchain);
  loosest.before_legalization = before_legalization;
  if (options.target_env != TargetEnv::kAutomatic) strictest.env = loosest.env = options.target_env;
  if (options.block_layout != BlockLayout::kAutomatic) {
    strictest.layout = loosest.layout = options.block_layout;
  }

  absl::Status status = toolchain.Validate(module, strictest);
  if (status.ok()) return strictest;
  const bool has_leeway = loosest.env != strictest.env || loosest.layout != strictest.layout;
  if (absl::IsInvalidArgument(status) && has_leeway) status = toolchain.Validate(module, loosest);
  if (!status.ok()) return Explain(toolchain, module, status, options);

  // It lies somewhere between. Tighten one setting, then the other.
  Rules rules = loosest;
  const auto tighten = [&](auto Rules::* setting) {
    for (rules.*setting = strictest.*setting; rules.*setting != loosest.*setting;
         rules.*setting = Next(rules.*setting)) {
      if (rules.env == strictest.env && rules.layout == strictest.layout) continue;
      absl::Status attempt = toolchain.Validate(module, rules);
      if (!absl::IsInvalidArgument(attempt)) return attempt;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(tighten(&Rules::env));
  RETURN_IF_ERROR(tighten(&Rules::layout));
  return rules;
}

}  // namespace shadercache
