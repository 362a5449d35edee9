#include "compiler/pipeline/guards.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/passes/clamp_fetches.h"
#include "compiler/passes/guard_bindless.h"
#include "compiler/pipeline/prove.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/reflect.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

absl::StatusOr<std::optional<passes::GuardedTable>> Guard(Toolchain& toolchain,
                                                          const BindlessGuard& guard,
                                                          const Options& options,
                                                          Reference& reference) {
  auto table = passes::GuardBindless(reference.module, guard);
  if (absl::IsFailedPrecondition(table.status())) {
    const Passes inlining = Without({"inline-entry-points-exhaustive", "eliminate-dead-functions"},
                                    options.skip_passes);
    ASSIGN_OR_RETURN(spirv::Module inlined, RunPasses(toolchain, reference.module, inlining));
    RETURN_IF_ERROR(CheckStillValid(toolchain, "inlining", Serialize(inlined), reference.rules));
    if (const auto reason = WhyUnproved(reference.module, inlined))
      NoteUnproved("inlining", *reason, reference);
    reference.module = std::move(inlined);
    reference.passes.insert(reference.passes.end(), inlining.begin(), inlining.end());
    table = passes::GuardBindless(reference.module, guard);
  }
  if (table.ok()) return table;
  return absl::InvalidArgumentError(absl::StrCat("cannot guard the table at ", Name(guard.table),
                                                 ": ", table.status().message()));
}

}  // namespace

absl::Status ApplyGuards(Toolchain& toolchain, const Options& options, Reference& reference) {
  const size_t passes_before = reference.passes.size();
  std::vector<BindlessGuard> applied;
  for (const BindlessGuard& guard : options.guard_bindless) {
    ASSIGN_OR_RETURN(const std::optional<passes::GuardedTable> table,
                     Guard(toolchain, guard, options, reference));
    if (!table) continue;
    applied.push_back({guard.table, guard.metadata, table->default_types});
    reference.passes.push_back(absl::StrCat("guard-bindless=", Name(guard.table)));
    const auto is_from_table = [&](spirv::Id image) { return table->handles.contains(image); };
    if (!options.clamp_fetch) passes::ClampFetches(reference.module, is_from_table);
  }
  if (options.clamp_fetch && passes::ClampFetches(reference.module))
    reference.passes.emplace_back("clamp-fetch");
  if (reference.passes.size() == passes_before) return absl::OkStatus();

  reference.input_can_stand_in = false;
  reference.bytes = Serialize(reference.module);
  RETURN_IF_ERROR(CheckStillValid(toolchain, "guarding", reference.bytes, reference.rules));
  ASSIGN_OR_RETURN(reference.reflection, Reflect(spirv::Index(reference.module)));
  for (const BindlessGuard& guard : applied)
    *reference.reflection.add_bindless_guards() = ToProto(guard);
  return absl::OkStatus();
}

}  // namespace shadercache
