#include "compiler/pipeline/reference.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/passes/hide_source_language.h"
#include "compiler/passes/trim_capabilities.h"
#include "compiler/pipeline/deliberate_passes.h"
#include "compiler/pipeline/guards.h"
#include "compiler/pipeline/legalize.h"
#include "compiler/pipeline/repair.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/interface_check.h"
#include "compiler/spirv/legality.h"
#include "compiler/spirv/parse.h"
#include "compiler/spirv/reflect.h"

namespace shadercache {
namespace {

// Validates the input, and notes whether it needs legalizing.
absl::Status Admit(Toolchain& toolchain, const Options& options, Reference& reference) {
  const auto validate = [&](bool before_legalization) {
    return FindRules(toolchain, reference.bytes, reference.module.version, options,
                     before_legalization);
  };
  const bool looks_illegal = FindIllegality(spirv::Index(reference.module)).has_value();
  absl::StatusOr<Rules> rules = validate(looks_illegal);
  if (absl::IsUnimplemented(rules.status()) && passes::HideSourceLanguage(reference.module)) {
    reference.bytes = Serialize(reference.module);
    reference.passes.emplace_back("hide-source-language");
    rules = validate(looks_illegal);
  }
  if (absl::IsUnimplemented(rules.status()) && RepairCapabilities(reference)) {
    reference.bytes = Serialize(reference.module);
    rules = validate(looks_illegal);
  }
  if (absl::IsInvalidArgument(rules.status()) && !looks_illegal) {
    // The validator knows kinds of illegal code that our own check does not.
    absl::StatusOr<Rules> relaxed = validate(true);
    if (!absl::IsInvalidArgument(relaxed.status())) rules = std::move(relaxed);
  }
  ASSIGN_OR_RETURN(reference.rules, rules);
  return absl::OkStatus();
}

absl::Status RepairAndAdmit(Toolchain& toolchain, const Options& options, Reference& reference) {
  const bool is_raw_dxc =
      passes::DeclaresOnSpeculation(reference.module) && RepairCapabilities(reference);
  if (RepairLayouts(reference) || is_raw_dxc) reference.bytes = Serialize(reference.module);
  absl::Status admitted = Admit(toolchain, options, reference);
  for (int round = 0; round < kRoundsOfRepair; ++round) {
    // To a validator that is held to an early target, a later capability is an unknown word.
    if (!absl::IsInvalidArgument(admitted) && !absl::IsUnimplemented(admitted)) break;
    ASSIGN_OR_RETURN(const bool repaired, RepairInvalid(options, admitted, reference));
    if (!repaired) break;
    reference.invalid_input.Update(absl::InvalidArgumentError(admitted.message()));
    reference.bytes = Serialize(reference.module);
    admitted = Admit(toolchain, options, reference);
  }
  if (!admitted.ok() || !is_raw_dxc) return admitted;
  ASSIGN_OR_RETURN(const bool finished, FinishForDxc(toolchain, reference));
  if (!finished) return absl::OkStatus();
  reference.bytes = Serialize(reference.module);
  return CheckStillValid(toolchain, "repairing", reference.bytes, reference.rules);
}

// Takes the result of a step that must not fail, and must not touch the interface.
absl::Status Adopt(const char* step, spirv::Module module, const Passes& passes,
                   const spirv::Leeway& leeway, Reference& reference) {
  ASSIGN_OR_RETURN(const v1::Reflection reflection, Reflect(spirv::Index(module)));
  if (const auto change = spirv::InterfaceChange(reference.reflection, reflection, leeway)) {
    return absl::AbortedError(absl::StrCat(step, " changed the interface: ", *change));
  }
  reference.bytes = Serialize(module);
  reference.module = std::move(module);
  reference.passes.insert(reference.passes.end(), passes.begin(), passes.end());
  return absl::OkStatus();
}

absl::Status MakeLegal(Toolchain& toolchain, const Options& options, Reference& reference) {
  ASSIGN_OR_RETURN(Legalized legal, Legalize(toolchain, reference.module, options));
  reference.rules = legal.rules;
  reference.legalized = true;
  reference.input_can_stand_in = false;
  if (legal.proof.outcome() != v1::PROOF_OUTCOME_PROVED)
    NoteUnproved("legalizing", legal.proof.reason(), reference);
  return Adopt("legalizing", std::move(legal.module), legal.passes, {}, reference);
}

absl::Status Strip(Toolchain& toolchain, Reference& reference) {
  const Passes passes = {"strip-nonsemantic", "strip-debug"};
  absl::StatusOr<spirv::Module> output = RunPasses(toolchain, reference.module, passes);
  RETURN_IF_ERROR(Blame("the module cannot be stripped:", output.status()));
  spirv::Module& stripped = *output;
  RETURN_IF_ERROR(CheckStillValid(toolchain, "stripping", Serialize(stripped), reference.rules));
  return Adopt("stripping", std::move(stripped), passes, {.names = true}, reference);
}

}  // namespace

void NoteUnproved(const char* step, const std::string& reason, Reference& reference) {
  reference.unproved_legalization.Update(absl::UnimplementedError(
      absl::StrCat(step, " the module could not be proved to keep its meaning: ", reason)));
}

absl::StatusOr<Reference> MakeReference(Toolchain& toolchain, const std::string& input,
                                        const Options& options) {
  Reference reference;
  ASSIGN_OR_RETURN(reference.module, spirv::Parse(input));
  reference.bytes = Serialize(reference.module);
  // Drivers take only the host's byte order.
  reference.input_can_stand_in = reference.bytes == input;
  RETURN_IF_ERROR(RepairAndAdmit(toolchain, options, reference));
  ASSIGN_OR_RETURN(reference.reflection, Reflect(spirv::Index(reference.module)));
  if (reference.rules.before_legalization) {
    RETURN_IF_ERROR(MakeLegal(toolchain, options, reference));
  }
  RETURN_IF_ERROR(ApplyGuards(toolchain, options, reference));
  RETURN_IF_ERROR(ApplyDeliberatePasses(toolchain, options, reference));
  if (options.strip) RETURN_IF_ERROR(Strip(toolchain, reference));
  return reference;
}

}  // namespace shadercache
