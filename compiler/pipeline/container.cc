#include "compiler/pipeline/container.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "compiler/d3d/reflect.h"
#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/reference.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

struct Described {
  v1::D3dShader shader;
  std::vector<std::string> warnings;

  // What vkd3d cannot read is no reason to withhold a shader.
  absl::Status Excuse(const char* what, const absl::Status& failure) {
    if (absl::IsUnavailable(failure)) return failure;
    warnings.push_back(absl::StrCat("the reflection lacks ", what,
                                    ", which vkd3d cannot read: ", ToProto(failure).message()));
    return absl::OkStatus();
  }
};

absl::Status AddRootSignature(FrontEnds& front_ends, const std::string& input, Described& found) {
  absl::StatusOr<v1::D3dRootSignature> signature = front_ends.ReadRootSignature(input);
  if (!signature.ok()) return found.Excuse("the root signature", signature.status());
  *found.shader.mutable_root_signature() = *std::move(signature);
  return absl::OkStatus();
}

absl::Status AddResources(FrontEnds& front_ends, const std::string& input, Described& found) {
  const absl::StatusOr<v1::D3dShader> scanned = front_ends.ScanResources(input);
  if (!scanned.ok()) return found.Excuse("the resources", scanned.status());
  *found.shader.mutable_resources() = scanned->resources();
  return absl::OkStatus();
}

// A translation binds what the code declares, which can be each element of a listed array.
void AdoptBindings(const v1::D3dShader& translated, v1::D3dShader& shader) {
  const auto listed = std::exchange(*shader.mutable_resources(), translated.resources());
  for (v1::D3dResource& resource : *shader.mutable_resources()) {
    const auto origin = std::ranges::find_if(listed, [&](const v1::D3dResource& each) {
      return each.register_class() == resource.register_class() &&
             each.register_space() == resource.register_space() &&
             resource.shader_register() - each.shader_register() < std::max(each.count(), 1U);
    });
    if (origin == listed.end()) continue;
    resource.set_name(origin->name());
    if (origin->shader_register() != resource.shader_register()) continue;
    resource.set_size(origin->size());
    *resource.mutable_variables() = origin->variables();
  }
}

absl::Status BlameTranslation(const absl::Status& failure) {
  return {failure.code(), absl::StrCat("in vkd3d's translation: ", failure.message())};
}

absl::StatusOr<internal::Compiled> Translate(Toolchain& toolchain, FrontEnds& front_ends,
                                             const std::string& input, const Options& options,
                                             ProcessLimits& limits, Described& found) {
  ASSIGN_OR_RETURN(const internal::FrontEndOutput output, front_ends.Translate(input, options));
  absl::StatusOr<internal::Compiled> compiled = Compile(toolchain, output.spirv(), options, limits);
  if (!compiled.ok()) return BlameTranslation(compiled.status());
  compiled->mutable_entry()->set_input_can_stand_in(false);
  AdoptBindings(output.d3d(), found.shader);
  found.warnings.insert(found.warnings.end(), output.warnings().begin(), output.warnings().end());
  return compiled;
}

absl::StatusOr<internal::Compiled> Keep(const std::string& input, d3d::Container container,
                                        const Options& options) {
  if (options.clamp_fetch || !options.guard_bindless.empty()) {
    return absl::InvalidArgumentError(
        "a Direct3D container's code is never changed, so it cannot be guarded or clamped; "
        "translate it with --to spirv");
  }
  internal::Compiled compiled;
  internal::Entry& entry = *compiled.mutable_entry();
  v1::Report& report = *entry.mutable_report();
  const bool stripped = options.strip && d3d::Strip(container);
  if (stripped) report.add_reference_passes("strip-parts");
  const std::string& bytes = *compiled.mutable_reference() =
      stripped ? Serialize(container) : input;
  compiled.set_candidate(bytes);
  *entry.mutable_reference()->mutable_digest() = DigestProtoOf(bytes);
  *entry.mutable_candidate() = entry.reference();
  entry.set_input_can_stand_in(true);
  report.set_unchanged(true);
  report.set_reference_bytes(bytes.size());
  report.set_optimised_bytes(bytes.size());
  return compiled;
}

absl::StatusOr<Reference> TranslateToRun(Toolchain& toolchain, FrontEnds& front_ends,
                                         const std::string& container) {
  // Far apart, since no engine has to bind them.
  Options apart;
  for (const ResourceKind kind :
       {ResourceKind::kTexture, ResourceKind::kSampler, ResourceKind::kUav})
    apart.front_end.binding_bases.push_back(
        {.kind = kind, .base = 20'000 * static_cast<uint32_t>(kind)});
  ASSIGN_OR_RETURN(const internal::FrontEndOutput output, front_ends.Translate(container, apart));
  absl::StatusOr<Reference> reference = MakeReference(toolchain, output.spirv(), {});
  if (!reference.ok()) return BlameTranslation(reference.status());
  return reference;
}

}  // namespace

absl::StatusOr<internal::Compiled> CompileContainer(Toolchain& toolchain, FrontEnds& front_ends,
                                                    const std::string& input,
                                                    const Options& options, ProcessLimits& limits) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const d3d::Container container, d3d::Parse(input));
  Described found;
  ASSIGN_OR_RETURN(found.shader, d3d::Reflect(container));
  if (container.Find({"RTS0"}) != nullptr)
    RETURN_IF_ERROR(AddRootSignature(front_ends, input, found));
  const bool to_spirv = options.front_end.to_spirv;
  if (!to_spirv && !d3d::ListsResources(container))
    RETURN_IF_ERROR(AddResources(front_ends, input, found));
  ASSIGN_OR_RETURN(internal::Compiled compiled,
                   to_spirv ? Translate(toolchain, front_ends, input, options, limits, found)
                            : Keep(input, container, options));
  internal::Entry& entry = *compiled.mutable_entry();
  *entry.mutable_reference()->mutable_reflection()->mutable_d3d() = found.shader;
  if (entry.candidate().has_reflection())
    *entry.mutable_candidate()->mutable_reflection()->mutable_d3d() = found.shader;
  v1::Report& report = *entry.mutable_report();
  ASSIGN_OR_RETURN(const v1::FrontEnds tools, front_ends.Describe());
  report.set_front_end(tools.vkd3d().version());
  report.set_input_bytes(input.size());
  report.mutable_warnings()->Add(found.warnings.begin(), found.warnings.end());
  report.set_compile_micros(absl::ToInt64Microseconds(absl::Now() - start));
  return compiled;
}

absl::StatusOr<v1::Check> SmokeTestContainer(Toolchain& toolchain, FrontEnds& front_ends,
                                             Verifier& verifier, const std::string& container) {
  const absl::StatusOr<Reference> translation = TranslateToRun(toolchain, front_ends, container);
  if (absl::IsUnavailable(translation.status())) return translation.status();
  if (!translation.ok()) return verifier.NotRun(ToProto(translation.status()).message());
  ASSIGN_OR_RETURN(v1::Check check,
                   verifier.SmokeTest(toolchain, translation->module, internal::SUBJECT_REFERENCE));
  check.set_note(absl::StrCat("the smoke test went through vkd3d: it ran the shader's translation",
                              check.note().empty() ? "" : "; ", check.note()));
  return check;
}

}  // namespace shadercache
