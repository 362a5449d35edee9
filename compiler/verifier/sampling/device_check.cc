#include "compiler/verifier/sampling/device_check.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "base/status_macros.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/plan/stage_variables.h"
#include "compiler/verifier/sampling/model.h"
#include "compiler/verifier/trials/inputs.h"

namespace shadercache::verifier::sampling {
namespace {

// Its floats, and so its texels, are all in [0, 1).
constexpr uint32_t kUnitTrial = 0;

// Pixels are numbered row by row.
uint32_t QuadOf(uint32_t pixel) { return pixel / kSide / 2 * (kSide / 2) + pixel % kSide / 2; }
uint32_t PlaceInQuad(uint32_t pixel) { return pixel / kSide % 2 * 2 + pixel % 2; }

void SetInputs(const spirv::Index& index, const Plan& plan, const std::vector<Quad>& quads,
               State& state) {
  for (const StageVariable& input : FindStageVariables(index)) {
    if (input.role != Role::kInput) continue;
    const uint32_t location = *index.Decoration(input.variable, spv::DecorationLocation);
    for (uint32_t pixel = 0; pixel < kInvocations; ++pixel) {
      Write(&state[(plan.cells.at(input.key) + pixel) * kCellBytes],
            quads[QuadOf(pixel)][PlaceInQuad(pixel)].at(location));
    }
  }
}

bool Near(const Vec4& a, const Vec4& b) {
  return std::ranges::equal(a, b,
                            [](float x, float y) { return std::abs(x - y) <= kModelTolerance; });
}

Finding Judge(const Form& form, const ImageKind& image, const Texture& texture,
              const std::vector<Quad>& quads, const char* pixels) {
  std::string first;
  int wrong = 0;
  for (uint32_t pixel = 0; pixel < kInvocations; ++pixel) {
    const auto actual = Read<Vec4>(pixels + pixel * kCellBytes);
    const std::vector<Vec4> allowed =
        AllowedResults(form, image, texture, quads[QuadOf(pixel)], PlaceInQuad(pixel));
    if (std::ranges::any_of(allowed, [&](const Vec4& each) { return Near(each, actual); }))
      continue;
    if (wrong++ > 0) continue;
    first =
        absl::StrFormat("pixel (%d, %d) is (%s) and should be (%s)", pixel % kSide, pixel / kSide,
                        absl::StrJoin(actual, ", "), absl::StrJoin(allowed.front(), ", "));
  }
  if (wrong == 0) return {v1::OUTCOME_VERIFIED, ""};
  return {v1::OUTCOME_DIFFERENT,
          absl::StrFormat("%s; %d of %d pixels are wrong", first, wrong, kInvocations)};
}

absl::StatusOr<Finding> Run(const Bench& bench, const Form& form, const ImageKind& image,
                            const spirv::Index& index) {
  ASSIGN_OR_RETURN(Plan plan, MakePlan(index, index));
  const auto output = std::ranges::find(plan.regions, Role::kOutput, &Region::role);
  if (plan.bindings.size() != 1 || output == plan.regions.end()) {
    return Finding{v1::OUTCOME_DIFFERENT, "it has lost its texture or its output"};
  }
  Binding& binding = plan.bindings.front();
  // How comparisons are filtered is up to the device.
  binding.filters =
      !form.compare && bench.device.Filters(static_cast<VkFormat>(binding.image.format));
  ASSIGN_OR_RETURN(const std::unique_ptr<Rig> rig, Rig::Create(bench.device, bench.memory, plan));

  Random random(0);
  std::vector<Quad> quads(kInvocations / 4);
  std::ranges::generate(quads, [&] { return MakeQuad(form, image, binding.image, random); });
  Trial trial{MakeState(plan, /*seed=*/0, kUnitTrial, rig->heap_address())};
  SetInputs(index, plan, quads, trial.state);

  DeviceRunner runner(bench, *rig, plan, index, index);
  ASSIGN_OR_RETURN(const std::vector<State> results, runner.Run(Copy::kReference, {&trial, 1}));
  return Judge(form, image,
               {binding.image, &trial.state[binding.contents.front().offset], binding.filters},
               quads, &results.front()[output->offset - plan.results_offset]);
}

}  // namespace

absl::StatusOr<Finding> CheckAgainstModel(const Bench& bench, const Form& form,
                                          const ImageKind& image, const spirv::Module& shader) {
  const spirv::Index whole(shader);
  const spirv::Module isolated = IsolateEntryPoint(whole, whole.entry_points().front());
  absl::StatusOr<Finding> finding = Run(bench, form, image, spirv::Index(isolated));
  if (!absl::IsUnimplemented(finding.status())) return finding;
  return Finding{v1::OUTCOME_UNSUPPORTED, std::string(finding.status().message())};
}

}  // namespace shadercache::verifier::sampling
