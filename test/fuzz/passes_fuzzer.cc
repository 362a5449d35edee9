// All that reads a valid module: reflection, our passes, which must leave it valid, the prover,
// and the verifier up to where it needs a device.

#include <cstdlib>
#include <iostream>

#include "compiler/passes/clamp_fetches.h"
#include "compiler/passes/drop_overwritten_outputs.h"
#include "compiler/passes/drop_unused_bindings.h"
#include "compiler/passes/fold_exact_constants.h"
#include "compiler/passes/guard_bindless.h"
#include "compiler/passes/hoist_samples.h"
#include "compiler/passes/merge_interlocks.h"
#include "compiler/passes/shield_plain_variables.h"
#include "compiler/passes/trim_capabilities.h"
#include "compiler/pipeline/reference.h"
#include "compiler/prover/prover.h"
#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/trials/inputs.h"

namespace shadercache {
namespace {

// In a child, since the validator's crashes are not ours to find.
Toolchain& Validator() {
  static const ProcessLimits limits{.cpu = std::chrono::seconds(1)};
  static const std::unique_ptr<Toolchain> toolchain = StartLinkedToolchain(limits).value();
  return *toolchain;
}

void RequireValidAfter(const char* name, const Reference& reference,
                       const std::function<void(spirv::Module&)>& pass) {
  spirv::Module module = reference.module;
  pass(module);
  const std::string bytes = Serialize(module);
  if (bytes == reference.bytes) return;
  if (const absl::Status valid = Validator().Validate(bytes, reference.rules);
      absl::IsInvalidArgument(valid)) {
    std::cerr << name << " made it invalid: " << valid.message() << '\n';
    std::abort();
  }
  prover::Prove(reference.module, module);
}

void RunOurPasses(const Reference& reference) {
  RequireValidAfter("clamp-fetch", reference, [](auto& module) { passes::ClampFetches(module); });
  RequireValidAfter("drop-overwritten-outputs", reference, passes::DropOverwrittenOutputs);
  RequireValidAfter("drop-unused-bindings", reference, passes::DropUnusedBindings);
  RequireValidAfter("drop-unused-capabilities", reference, passes::TrimCapabilities);
  RequireValidAfter("fold-exact-constants", reference, passes::FoldExactConstants);
  RequireValidAfter("hoist-samples", reference, passes::HoistSamples);
  RequireValidAfter("merge-interlocks", reference, passes::MergeInterlocks);
  RequireValidAfter("shielding", reference, passes::ShieldPlainVariables);
  for (const v1::Binding& binding : reference.reflection.bindings()) {
    if (binding.count() == 1) continue;
    RequireValidAfter("guard-bindless", reference, [&](spirv::Module& module) {
      const BindlessGuard guard{.table = {binding.set(), binding.binding()}, .metadata = {31, 0}};
      if (!passes::GuardBindless(module, guard).ok()) module = reference.module;
    });
  }
}

void PrepareTrials(const spirv::Module& module, uint32_t seed) {
  const spirv::Index whole(module);
  for (const spirv::EntryPoint& entry : whole.entry_points()) {
    const spirv::Module isolated = verifier::IsolateEntryPoint(whole, entry);
    const spirv::Index index(isolated);
    const absl::StatusOr<verifier::Plan> plan = verifier::MakePlan(index, index);
    if (!plan.ok()) continue;
    if (plan->state_bytes > verifier::kMaxStateBytes) std::abort();
    constexpr uint32_t kCopies = static_cast<uint32_t>(verifier::Copy::kAlone) + 1;
    Instrument(index, *plan, static_cast<verifier::Copy>(seed % kCopies)).IgnoreError();
    MakeState(*plan, seed, seed % (2 * verifier::kThemedTrials), /*heap_address=*/1 << 20);
  }
}

}  // namespace
}  // namespace shadercache

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shadercache;
  const absl::StatusOr<Reference> reference =
      MakeReference(Validator(), {reinterpret_cast<const char*>(data), size}, {});
  // libFuzzer then builds on valid modules alone.
  if (!reference.ok()) return -1;
  RunOurPasses(*reference);
  PrepareTrials(reference->module, reference->module.generator);
  return 0;
}
