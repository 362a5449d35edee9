#include "compiler/verifier/smoke_test.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "compiler/passes/hide_source_language.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/trials/inputs.h"

namespace shadercache::verifier {
namespace {

// Nothing is compared, so a loop that is cut short costs nothing.
constexpr uint32_t kLoopBudget = 32;

// Has the driver compile a shader's code just as it is.
absl::Status MakeRealPipeline(Rig& rig, const Plan& plan, const Shader& shader) {
  spirv::Module module = shader.index.module();
  Rebind(shader.index, plan, module);
  // Validation layers lag behind the languages too.
  passes::HideSourceLanguage(module);
  const absl::Status made = rig.Offer(spirv::Index(module), shader.entry);
  return absl::IsUnimplemented(made) ? absl::AbortedError(made.message()) : made;
}

}  // namespace

absl::Status SmokeTestEntryPoint(const Bench& bench, const Shader& shader, v1::Check& totals) {
  const spirv::Module isolated = IsolateEntryPoint(shader.index, shader.entry);
  const spirv::Index index(isolated);
  ASSIGN_OR_RETURN(Plan plan, MakePlan(index, index));
  plan.non_uniform_indexing = bench.device.features().IndexesNonUniformly();
  bench.progress(bench.candidate);
  ASSIGN_OR_RETURN(const std::unique_ptr<Rig> rig, Rig::Create(bench.device, bench.memory, plan));

  const absl::Time start = absl::Now();
  // A stage that the device lacks can still run in its wrapper.
  if (const absl::Status allowed = bench.device.features().Allow(shader.index.module());
      allowed.ok()) {
    RETURN_IF_ERROR(MakeRealPipeline(*rig, plan, shader));
  } else {
    totals.set_note(absl::StrCat("its real pipeline was not made: ", allowed.message()));
  }
  const absl::Duration pipeline_time = absl::Now() - start;

  std::vector<Trial> trials;
  trials.reserve(kSamplingTrials.size());
  for (const uint32_t number : kSamplingTrials) {
    trials.push_back({.state = MakeState(plan, /*seed=*/0, number, rig->heap_address()),
                      .control = {kLoopBudget, number + 1, rig->heap_address()},
                      .number = number});
  }
  DeviceRunner runner(bench, *rig, plan, index, index);
  RETURN_IF_ERROR(runner.Run(Copy::kAlone, trials).status());
  totals.set_trials(totals.trials() + trials.size());
  totals.set_driver_micros(totals.driver_micros() +
                           absl::ToInt64Microseconds(pipeline_time + runner.driver_time()));
  return absl::OkStatus();
}

}  // namespace shadercache::verifier
