#include "compiler/source/hlsl/compile.h"

#include "base/status_macros.h"
#include "compiler/source/debug_source.h"
#include "compiler/source/hlsl/bindings.h"
#include "compiler/source/hlsl/image_formats.h"
#include "compiler/source/hlsl/locations.h"
#include "compiler/source/hlsl/operations.h"
#include "compiler/source/hlsl/packing.h"
#include "compiler/source/hlsl/rewrite.h"
#include "compiler/source/hlsl/unsupported.h"
#include "compiler/source/refusal.h"

namespace shadercache::source::hlsl {
namespace {

absl::StatusOr<Tokens> TokensOf(Bundle bundle, const Target& target) {
  for (File& file : bundle.files) file.text = WithoutCharacterLiterals(file.text);
  // What the preprocessor prints for our macros must not count as lines of the source.
  File& main = bundle.files.front();
  main.text.insert(0, absl::StrCat("#line 1 \"", main.name, "\"\n"));
  ASSIGN_OR_RETURN(const std::string text, Preprocess(bundle, target));
  return Tokens(text);
}

// glslang's errors cannot tell a mistake from HLSL that it does not know.
absl::Status Explain(const absl::Status& errors, const Tokens& tokens, const Outline& outline) {
  const absl::Status newer = CheckVocabulary(tokens, outline);
  return absl::InvalidArgumentError(newer.ok()
                                        ? absl::StrCat(errors.message(), "\n", kMainName,
                                                       ": note: if that is valid HLSL, ", kUseDxc)
                                        : absl::StrCat(newer.message(), "\n", errors.message()));
}

absl::Status Mend(const Tokens& tokens, const Outline& outline, const FrontEndOptions& options,
                  spirv::Module& module) {
  RETURN_IF_ERROR(CheckModule(module));
  RETURN_IF_ERROR(PackBuffers(tokens, outline, module));
  RETURN_IF_ERROR(
      AssignBindings(tokens, outline, options.Has(SourceFlag::kAutoBindUniforms), module));
  RETURN_IF_ERROR(AssignLocations(tokens, module));
  if (!options.Has(SourceFlag::kHlslFunctionality1)) DropSemantics(module);
  UnmarkImageFormats(tokens, module);
  MendOperations(module);
  if (tokens.Holds({0, tokens.size()}, {"precise"})) ForbidContraction(module);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Translation> Compile(const Bundle& bundle, const Target& target) {
  ASSIGN_OR_RETURN(const Tokens tokens, TokensOf(bundle, target));
  const Outline outline(tokens);
  const Expressions expressions(tokens);
  const std::string entry_point = EntryPointOf(bundle, target.options);
  RETURN_IF_ERROR(CheckSource(tokens, outline, expressions, entry_point, target));

  Target plain = target;
  plain.options.defines.clear();
  // Locations go by the semantics.
  plain.options.flags.push_back(SourceFlag::kHlslFunctionality1);
  const Bundle rewritten{
      .language = Language::kHlsl,
      .files = {{bundle.files.front().name, Rewrite(tokens, outline, expressions)}}};
  absl::StatusOr<Translation> made = Translate(rewritten, plain);
  if (!made.ok()) {
    const bool has_entry_point = outline.Find(Declaration::kFunction, entry_point) != nullptr;
    return has_entry_point ? Explain(made.status(), tokens, outline) : made.status();
  }
  RETURN_IF_ERROR(Mend(tokens, outline, target.options, made->module));
  if (target.options.Has(SourceFlag::kDebugInfo)) EmbedSource(bundle, made->module);
  return made;
}

}  // namespace shadercache::source::hlsl
