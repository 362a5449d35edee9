#include "compiler/pipeline/self_test.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/pipeline/candidate.h"
#include "compiler/verifier/sampling/shader.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

namespace sampling = verifier::sampling;

absl::StatusOr<Candidate> Optimise(Toolchain& toolchain, const spirv::Module& shader) {
  ASSIGN_OR_RETURN(const Reference reference, MakeReference(toolchain, Serialize(shader), {}));
  ASSIGN_OR_RETURN(const Passes passes, ChoosePasses(toolchain, reference, {}));
  return MakeCandidate(toolchain, reference, passes, {});
}

absl::Status RunCell(Toolchain& toolchain, Verifier& verifier, const sampling::Form& form,
                     const sampling::ImageKind& image, v1::SelfTestCell& cell) {
  const spirv::Module shader = sampling::MakeShader(form, image);
  ASSIGN_OR_RETURN(const v1::Check before, verifier.CheckSampling(toolchain, form, image, shader));
  v1::Check after;
  if (const absl::StatusOr<Candidate> optimised = Optimise(toolchain, shader); optimised.ok()) {
    ASSIGN_OR_RETURN(after, verifier.CheckSampling(toolchain, form, image, optimised->module));
  } else if (absl::IsUnavailable(optimised.status())) {
    return optimised.status();
  } else {
    after.set_outcome(v1::OUTCOME_DIFFERENT);
    after.set_reason(ToProto(optimised.status()).message());
  }
  cell.set_before(before.outcome());
  cell.set_after(after.outcome());
  cell.set_reason(before.reason().empty() ? after.reason() : before.reason());
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> SelfTestForms() {
  std::vector<std::string> names;
  for (const sampling::Form& form : sampling::Forms()) names.push_back(form.Name());
  return names;
}

absl::StatusOr<v1::SelfTestRow> RunSelfTestRow(Toolchain& toolchain, Verifier& verifier,
                                               uint32_t number) {
  const sampling::Form form = sampling::Forms().at(number);
  v1::SelfTestRow row;
  row.set_form(form.Name());
  *row.mutable_device() = verifier.device();
  for (const sampling::ImageKind& image : sampling::kImageKinds) {
    v1::SelfTestCell& cell = *row.add_cells();
    cell.set_image(image.name);
    if (Allows(form, image)) RETURN_IF_ERROR(RunCell(toolchain, verifier, form, image, cell));
  }
  return row;
}

absl::StatusOr<std::string> RunQuickSelfTest(Toolchain& toolchain, Verifier& verifier) {
  using sampling::Lod;
  const std::pair<sampling::Form, sampling::ImageKind> subset[] = {
      {{.lod = Lod::kBias, .offset = sampling::Offset::kConstant}, sampling::k2DArray},
      {{.lod = Lod::kExplicit, .compare = true}, sampling::kCube}};
  for (const auto& [form, image] : subset) {
    ASSIGN_OR_RETURN(
        const v1::Check check,
        verifier.CheckSampling(toolchain, form, image, sampling::MakeShader(form, image)));
    if (check.outcome() == v1::OUTCOME_DIFFERENT) {
      return absl::StrCat(form.Name(), " on a ", image.name, " image: ", check.reason());
    }
  }
  return "";
}

}  // namespace shadercache
