#include "compiler/pipeline/candidate.h"

#include <algorithm>

#include "base/status_macros.h"
#include "compiler/passes/drop_unused_bindings.h"
#include "compiler/pipeline/deliberate_passes.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/interface_check.h"
#include "compiler/spirv/legality.h"
#include "compiler/spirv/reflect.h"

namespace shadercache {
namespace {

absl::Status CheckValid(Toolchain& toolchain, const Reference& reference, Candidate& candidate) {
  candidate.bytes = Serialize(candidate.module);
  if (candidate.bytes == reference.bytes) return absl::OkStatus();
  absl::Status valid = toolchain.Validate(candidate.bytes, reference.rules);
  if (!absl::IsInvalidArgument(valid)) return valid;
  return absl::AbortedError("the optimiser's output is invalid: " + OneLine(valid));
}

// The reference's reflection has the names, so it is the one to take bindings out of.
v1::Reflection WithBindingsOf(const v1::Reflection& remaining, v1::Reflection reflection) {
  auto& bindings = *reflection.mutable_bindings();
  const auto is_gone = [&](const v1::Binding& binding) {
    return std::ranges::none_of(remaining.bindings(), [&](const v1::Binding& kept) {
      return kept.set() == binding.set() && kept.binding() == binding.binding() &&
             kept.kind() == binding.kind();
    });
  };
  bindings.erase(std::remove_if(bindings.begin(), bindings.end(), is_gone), bindings.end());
  return reflection;
}

}  // namespace

absl::StatusOr<Passes> ChoosePasses(Toolchain& toolchain, const Reference& reference,
                                    const Options& options) {
  const internal::ToolchainDescription& stock = toolchain.description();
  Passes passes(options.passes.begin() + CountOfReference(options), options.passes.end());
  if (options.level != Level::kNone) {
    const auto& recipe = options.level == Level::kSize ? stock.size() : stock.performance();
    passes.assign(recipe.begin(), recipe.end());
    // For the dead samples that the stock recipes miss.
    if (options.level == Level::kSize) passes.insert(passes.end(), {"vector-dce", kDeadCode});
    passes.insert(passes.end(), {kDropOverwrittenOutputs, kDropUnusedCapabilities});
  }
  if (options.hoist_samples) passes.emplace_back(kHoistSamples);
  // A misspelled name would leave in the very pass that a studio must avoid.
  for (const std::string& name : options.skip_passes) {
    if (std::ranges::count(stock.performance(), name, PassName) > 0) continue;
    const absl::Status known = RunPasses(toolchain, reference.module, {name}).status();
    if (absl::IsNotFound(known)) return absl::InvalidArgumentError(known.message());
  }
  return Without(std::move(passes), options.skip_passes);
}

absl::StatusOr<Candidate> MakeCandidate(Toolchain& toolchain, const Reference& reference,
                                        const Passes& passes, const Options& options) {
  absl::StatusOr<spirv::Module> optimised = RunPasses(toolchain, reference.module, passes);
  if (absl::IsNotFound(optimised.status())) {
    return absl::InvalidArgumentError(optimised.status().message());
  }
  Candidate candidate;
  ASSIGN_OR_RETURN(candidate.module, std::move(optimised));
  RETURN_IF_ERROR(CheckValid(toolchain, reference, candidate));
  const bool dropped = options.drop_unused_bindings && passes::DropUnusedBindings(candidate.module);
  if (dropped) RETURN_IF_ERROR(CheckValid(toolchain, reference, candidate));

  const spirv::Index index(candidate.module);
  if (const auto illegality = FindIllegality(index)) {
    return absl::AbortedError("the optimiser's output is not legal: " + *illegality);
  }
  const absl::StatusOr<v1::Reflection> reflection = Reflect(index);
  if (!reflection.ok()) return absl::AbortedError(reflection.status().message());
  const spirv::Leeway leeway{
      .names = options.strip || std::ranges::count(passes, "strip-debug") > 0,
      .dropped_bindings = options.drop_unused_bindings};
  if (const auto change = spirv::InterfaceChange(reference.reflection, *reflection, leeway)) {
    return absl::AbortedError("the optimiser changed the interface: " + *change);
  }
  if (dropped) candidate.reflection = WithBindingsOf(*reflection, reference.reflection);
  return candidate;
}

}  // namespace shadercache
