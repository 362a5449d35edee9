#include "compiler/verifier/instrument/instrument.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"
#include "compiler/verifier/instrument/confine_accesses.h"
#include "compiler/verifier/instrument/define_undefined.h"
#include "compiler/verifier/instrument/emulate_residency.h"
#include "compiler/verifier/instrument/emulate_samples.h"
#include "compiler/verifier/instrument/loop_budgets.h"
#include "compiler/verifier/instrument/perturb_arithmetic.h"
#include "compiler/verifier/instrument/replace_stage_calls.h"
#include "compiler/verifier/instrument/trace_derivatives.h"
#include "compiler/verifier/instrument/wrap_entry_point.h"

namespace shadercache::verifier {
namespace {

using spirv::Instruction;

// Odd, large as an integer and ordinary as a float.
constexpr uint32_t kPoison = std::bit_cast<uint32_t>(-7.3F) | 1;

void MarkBlocks(Harness& harness) {
  uint32_t mark = Harness::kSpentMark;
  for (spirv::Function& function : harness.builder().module().functions) {
    for (spirv::Block& block : function.blocks) {
      std::vector<Instruction> added;
      spirv::Emitter code(harness.builder(), added);
      harness.Mark(code, ++mark);
      block.body.insert(AfterPrologue(block), added.begin(), added.end());
    }
  }
}

}  // namespace

absl::StatusOr<spirv::Module> Instrument(const spirv::Index& index, const Plan& plan, Copy copy) {
  spirv::Module module = index.module();
  Rebind(index, plan, module);
  spirv::Builder builder(module);
  Harness harness(builder, plan);
  RETURN_IF_ERROR(BudgetLoops(index, harness, IsOfCandidate(copy) ? 2 : 1));
  ConfineAccesses(index, harness);
  // With zeros in the candidate too, a lost `x = 0` would go unseen.
  DefineUndefined(index, builder,
                  copy == Copy::kPoisonedReference || IsOfCandidate(copy) ? kPoison : 0);
  if (plan.host == Host::kFragment && copy != Copy::kAlone) {
    TraceDerivatives(index, harness, IsOfCandidate(copy) ? Tracing::kPlaces : Tracing::kPaths);
  }
  EmulateResidency(index, harness);
  EmulateSamples(index, builder);
  if (copy == Copy::kReference) MarkBlocks(harness);
  if (copy == Copy::kPoisonedReference) ReplaceNonFinite(index, harness);
  if (copy == Copy::kJitteredReference) JitterRounding(index, harness);
  if (copy != Copy::kAlone) ForbidContraction(index, builder);
  ReplaceStageCalls(index, harness);
  WrapEntryPoint(index, harness);
  return module;
}

void Rebind(const spirv::Index& index, const Plan& plan, spirv::Module& module) {
  absl::flat_hash_map<spirv::Id, uint32_t> numbers;
  for (const spirv::Resource& resource : FindResources(index)) {
    // One that the plan lacks is not used, so any number will do.
    numbers[resource.variable] =
        std::ranges::find(plan.bindings, ResourceKey(index, resource), &Binding::key) -
        plan.bindings.begin();
  }
  for (Instruction& global : module.globals) {
    if (global.op != spv::OpDecorate || !numbers.contains(global[0])) continue;
    if (global[1] == spv::DecorationDescriptorSet) global.operands[2] = 0;
    if (global[1] == spv::DecorationBinding) global.operands[2] = numbers[global[0]];
  }
}

}  // namespace shadercache::verifier
