#include "proto/identity/options.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "proto/identity/texture_types.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr size_t kMaxPassBytes = 256;

// These would reach spirv-opt's command line, and change what it does with every pass.
bool IsSetting(const std::string& name) {
  constexpr std::array kSettings = {"before-hlsl-legalization",
                                    "help",
                                    "max-id-bound",
                                    "print-all",
                                    "relax-logical-pointer",
                                    "target-env",
                                    "time-report",
                                    "validate-after-all",
                                    "relax-struct-store",
                                    "skip-validation",
                                    "version"};
  return std::ranges::find(kSettings, name) != kSettings.end() || name.starts_with("preserve-") ||
         name.ends_with("-block-layout");
}

absl::StatusOr<std::string> CanonicalPass(const std::string& spelled) {
  std::string pass(absl::StripPrefix(absl::StripAsciiWhitespace(spelled), "--"));
  const std::string name = PassName(pass);
  const auto in_name = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (name.empty() || name[0] == '-' || pass.size() > kMaxPassBytes ||
      !std::ranges::all_of(name, in_name) || !std::ranges::all_of(pass, absl::ascii_isprint)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", absl::CHexEscape(spelled.substr(0, kMaxPassBytes)),
                     "\" is not a pass; name passes as spirv-opt does, such as merge-blocks"));
  }
  if (IsSetting(name)) {
    return absl::InvalidArgumentError(absl::StrCat(name, " is a setting of spirv-opt, not a pass"));
  }
  if (name == "guard-bindless" || name == "clamp-fetch") {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is a pass with an option of its own, and has no place in a list"));
  }
  // It would run passes that the request leaves out, and it ignores --preserve-interface.
  if (name == "legalize-hlsl") {
    return absl::InvalidArgumentError(
        "legalize-hlsl is a recipe, not a pass; shaders that need it are legalized anyway");
  }
  // spirv-opt has two flags for this pass.
  return name == "eliminate-local-multi-store" ? "ssa-rewrite" : pass;
}

absl::Status MakeCanonical(std::vector<BindlessGuard>& guards) {
  if (guards.size() > kMaxGuards)
    return absl::InvalidArgumentError(
        absl::StrCat("at most ", kMaxGuards, " tables can be guarded"));
  std::ranges::sort(guards, {}, &BindlessGuard::table);
  guards.erase(std::unique(guards.begin(), guards.end()), guards.end());
  std::set<BindingPoint> points;
  for (const BindlessGuard& guard : guards) {
    for (const BindingPoint& point : {guard.table, guard.metadata}) {
      if (points.insert(point).second) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("the guards name binding ", Name(point),
                       " twice; each table and each metadata buffer needs its own"));
    }
    std::set<uint32_t> types;
    for (const uint32_t type : guard.default_types) {
      if (type != kNoTextureType && type <= kLastTextureType && types.insert(type).second) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "default type ", type, " is repeated, or is no type id from 1 to ", kLastTextureType));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string Name(const BindingPoint& point) { return absl::StrCat(point.set, ":", point.binding); }

std::string PassName(std::string_view pass) { return std::string(pass.substr(0, pass.find('='))); }

absl::StatusOr<Options> Canonical(Options options) {
  if (std::max(options.passes.size(), options.skip_passes.size()) > kMaxPasses) {
    return absl::InvalidArgumentError(
        absl::StrCat("a list may hold at most ", kMaxPasses, " passes"));
  }
  std::vector<std::string>& skipped = options.skip_passes;
  for (std::string& pass : skipped) {
    ASSIGN_OR_RETURN(pass, CanonicalPass(pass));
    pass = PassName(pass);
  }
  std::ranges::sort(skipped);
  skipped.erase(std::unique(skipped.begin(), skipped.end()), skipped.end());

  if (!options.passes.empty()) options.level = Level::kNone;
  for (std::string& pass : options.passes) {
    ASSIGN_OR_RETURN(pass, CanonicalPass(pass));
  }
  std::erase_if(options.passes, [&](const std::string& pass) {
    return std::ranges::binary_search(skipped, PassName(pass));
  });
  if (std::ranges::binary_search(skipped, kHoistSamples)) options.hoist_samples = false;
  RETURN_IF_ERROR(MakeCanonical(options.guard_bindless));
  ASSIGN_OR_RETURN(options.front_end, Canonical(std::move(options.front_end)));
  if (options.target_env == TargetEnv::kVulkan11 && options.front_end.spirv_version == "1.4")
    options.target_env = TargetEnv::kVulkan11Spirv14;
  return options;
}

std::string Encode(const Options& options) {
  std::string text;
  const auto line = [&](const char* field, const std::string& value) {
    absl::StrAppend(&text, field, "=", value, "\n");
  };
  if (options.block_layout != BlockLayout::kAutomatic) {
    line("block-layout", Name(options.block_layout));
  }
  if (options.clamp_fetch) line("clamp-fetch", "true");
  if (options.drop_unused_bindings) line("drop-unused-bindings", "true");
  for (const BindlessGuard& guard : options.guard_bindless) {
    line("guard-bindless", absl::StrCat(Name(guard.table), "=", Name(guard.metadata),
                                        guard.default_types.empty() ? "" : "=",
                                        absl::StrJoin(guard.default_types, ",")));
  }
  if (options.hoist_samples) line("hoist-samples", "true");
  if (options.level != Level::kPerformance) line("level", Name(options.level));
  for (const std::string& pass : options.passes) line("pass", pass);
  for (const std::string& pass : options.skip_passes) line("skip-pass", pass);
  if (options.strip) line("strip", "true");
  if (options.target_env != TargetEnv::kAutomatic) line("target-env", Name(options.target_env));
  return text + Encode(options.front_end);
}

bool ChangesMeaning(const std::string& pass) {
  static constexpr std::string_view kNames[] = {
      "amd-ext-to-khr",
      "convert-relaxed-to-half",
      "convert-to-sampled-image",
      "descriptor-array-scalar-replacement",
      "descriptor-composite-scalar-replacement",
      "descriptor-scalar-replacement",
      "freeze-spec-const",
      "graphics-robust-access",
      "modify-maximal-reconvergence",
      "relax-float-ops",
      "replace-desc-array-access-using-var-index",
      "replace-invalid-opcode",
      "resolve-binding-conflicts",
      "set-spec-const-default-value",
      "split-combined-image-sampler",
      "spread-volatile-semantics",
      "strip-nonsemantic",
      "strip-reflect",
      "struct-packing",
      "switch-descriptorset",
      "upgrade-memory-model",
      "workaround-1209",
  };
  return std::ranges::find(kNames, PassName(pass)) != std::end(kNames);
}

}  // namespace shadercache
