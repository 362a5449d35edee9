#include "compiler/pipeline/deliberate_passes.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "compiler/pipeline/prove.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/reflect.h"

namespace shadercache {
namespace {

// Returns Aborted, with what is wrong, if the passes are not to be used.
absl::Status Apply(Toolchain& toolchain, const Passes& passes, const Options& options,
                   Reference& reference) {
  absl::StatusOr<spirv::Module> module = RunPasses(toolchain, reference.module, passes);
  if (absl::IsNotFound(module.status()))
    return absl::InvalidArgumentError(module.status().message());
  RETURN_IF_ERROR(module.status());
  std::string bytes = Serialize(*module);
  const absl::StatusOr<Rules> rules =
      FindRules(toolchain, bytes, module->version, options, /*before_legalization=*/false);
  if (absl::IsInvalidArgument(rules.status())) return absl::AbortedError(rules.status().message());
  RETURN_IF_ERROR(rules.status());
  if (!ChangesMeaning(passes.front())) {
    if (const auto reason = WhyUnproved(reference.module, *module))
      return absl::AbortedError("the result is not proved: " + *reason);
  } else if (bytes != reference.bytes) {
    reference.input_can_stand_in = false;
    const auto guards = reference.reflection.bindless_guards();
    ASSIGN_OR_RETURN(reference.reflection, Reflect(spirv::Index(*module)));
    *reference.reflection.mutable_bindless_guards() = guards;
  }
  reference.module = *std::move(module);
  reference.bytes = std::move(bytes);
  reference.rules = *rules;
  reference.passes.insert(reference.passes.end(), passes.begin(), passes.end());
  return absl::OkStatus();
}

}  // namespace

size_t CountOfReference(const Options& options) {
  const Passes& named = options.passes;
  return named.rend() - std::find_if(named.rbegin(), named.rend(), ChangesMeaning);
}

absl::Status ApplyDeliberatePasses(Toolchain& toolchain, const Options& options,
                                   Reference& reference) {
  const auto first = options.passes.begin();
  const Passes all = Without({first, first + CountOfReference(options)}, options.skip_passes);
  for (auto begin = all.begin(); begin != all.end();) {
    const bool is_deliberate = ChangesMeaning(*begin);
    const auto end = is_deliberate ? begin + 1 : std::find_if(begin, all.end(), ChangesMeaning);
    const Passes passes(std::exchange(begin, end), end);
    absl::Status applied = Apply(toolchain, passes, options, reference);
    if (applied.ok()) continue;
    if (!absl::IsAborted(applied)) return applied;
    const std::string failure = absl::StrCat(absl::StrJoin(passes, ", "), ": ", applied.message());
    if (is_deliberate) return absl::InvalidArgumentError("cannot apply " + failure);
    reference.warnings.push_back("left out " + failure);
  }
  return absl::OkStatus();
}

}  // namespace shadercache
