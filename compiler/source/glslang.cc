#include "compiler/source/glslang.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <glslang/Public/ShaderLang.h>
#include <spirv-tools/libspirv.hpp>

#include "base/status_macros.h"
#include "compiler/source/glslang_run.h"
#include "compiler/source/hlsl/compile.h"
#include "compiler/source/invert_y.h"
#include "proto/source/directives.h"

namespace shadercache::source {
namespace {

absl::Status Refuse(const std::string& what) {
  return absl::InvalidArgumentError(absl::StrCat(kMainName, ": error: ", what));
}

absl::StatusOr<const StageNames*> StageOf(const Bundle& bundle, const FrontEndOptions& options) {
  if (bundle.stage != 0) return FindStage(bundle.stage);
  ASSIGN_OR_RETURN(const std::string text,
                   Preprocess(bundle, {options, kStages.data(), TargetEnv::kVulkan13}));
  const std::vector<std::string> names = ScanDirectives(text).stages;
  if (names.empty() && bundle.default_stage != 0) return FindStage(bundle.default_stage);
  if (names.empty()) return Refuse("no #pragma shader_stage is reached; use -fshader-stage");
  const StageNames* stage = FindStage(names.front());
  for (const std::string& name : names) {
    if (FindStage(name) == nullptr) return Refuse("#pragma shader_stage names no stage: " + name);
    if (FindStage(name) != stage) return Refuse("#pragma shader_stage names two stages");
  }
  return stage;
}

// glslang takes HLSL's wave intrinsics for any target.
bool UsesSubgroups(const spirv::Module& module) {
  return std::ranges::any_of(module.globals, [](const spirv::Instruction& each) {
    return each.op == spv::OpCapability && each[0] == spv::CapabilityGroupNonUniform;
  });
}

// The preprocessor prints our preamble's #extension before it.
std::string WithVersionFirst(const std::string& text) {
  const size_t start = text.find("#version");
  if (start == std::string::npos) return text;
  const size_t end = std::min(text.find('\n', start), text.size() - 1) + 1;
  return text.substr(start, end - start) + text.substr(0, start) + text.substr(end);
}

}  // namespace

std::string GlslangVersion() {
  const glslang::Version version = glslang::GetVersion();
  return absl::StrCat("glslang ", version.major, ".", version.minor, ".", version.patch);
}

absl::StatusOr<internal::FrontEndOutput> Compile(const Bundle& bundle, const Options& options) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  ASSIGN_OR_RETURN(const StageNames* stage, StageOf(bundle, options.front_end));
  if (options.front_end.Has(SourceFlag::kPreprocess)) {
    ASSIGN_OR_RETURN(const std::string text,
                     Preprocess(bundle, {options.front_end, stage, options.target_env}));
    internal::FrontEndOutput output;
    output.set_text(WithVersionFirst(text));
    return output;
  }
  std::vector<TargetEnv> targets = {options.target_env};
  // Subgroups need the second, and ray tracing and mesh shaders the third.
  if (options.target_env == TargetEnv::kAutomatic)
    targets = {TargetEnv::kVulkan10, TargetEnv::kVulkan11, TargetEnv::kVulkan12};
  absl::StatusOr<Translation> made;
  for (const TargetEnv env : targets) {
    const Target target{options.front_end, stage, env};
    made = bundle.language == Language::kHlsl ? hlsl::Compile(bundle, target)
                                              : Translate(bundle, target);
    if (made.ok() && (env != TargetEnv::kVulkan10 || !UsesSubgroups(made->module))) break;
  }
  RETURN_IF_ERROR(made.status());
  if (options.front_end.Has(SourceFlag::kInvertY)) RETURN_IF_ERROR(InvertY(made->module));
  internal::FrontEndOutput output;
  output.set_spirv(Serialize(made->module));
  output.mutable_warnings()->Add(made->warnings.begin(), made->warnings.end());
  return output;
}

absl::StatusOr<internal::FrontEndOutput> Disassemble(const std::string& module) {
  std::vector<uint32_t> words(module.size() / sizeof(uint32_t));
  module.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint32_t));
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  std::string problem;
  tools.SetMessageConsumer(
      [&](auto, auto, const auto&, const char* message) { problem = message; });
  internal::FrontEndOutput output;
  if (tools.Disassemble(
          words, output.mutable_text(),
          SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES))
    return output;
  return absl::InvalidArgumentError("the linked SPIRV-Tools cannot disassemble it: " + problem);
}

}  // namespace shadercache::source
