#include "compiler/source/glslang.h"

#include <array>
#include <cstring>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/SPIRV/spirv.hpp>

#include "base/status_macros.h"
#include "compiler/source/diagnostics.h"
#include "compiler/source/includer.h"
#include "proto/identity/stages.h"
#include "proto/source/directives.h"

namespace shadercache::source {
namespace {

// As glslc has it. Vulkan takes no GLSL this old, so a missing #version is an error.
constexpr int kDefaultVersion = 110;

// In the order of kStages.
constexpr std::array<EShLanguage, kStages.size()> kGlslangStages = {
    EShLangVertex,     EShLangTessControl, EShLangTessEvaluation, EShLangGeometry, EShLangFragment,
    EShLangCompute,    EShLangTask,        EShLangMesh,           EShLangRayGen,   EShLangAnyHit,
    EShLangClosestHit, EShLangMiss,        EShLangIntersect,      EShLangCallable};

// In the order of ResourceKind.
constexpr std::array kGlslangResources = {glslang::EResUbo,     glslang::EResTexture,
                                          glslang::EResSampler, glslang::EResUav,
                                          glslang::EResImage,   glslang::EResSsbo};

void SetTarget(TargetEnv env, glslang::TShader& shader) {
  using namespace glslang;
  // In the order of TargetEnv. Vulkan 1.4 added no version of SPIR-V.
  constexpr std::pair<EShTargetClientVersion, EShTargetLanguageVersion> kTargets[] = {
      {EShTargetVulkan_1_0, EShTargetSpv_1_0}, {EShTargetVulkan_1_0, EShTargetSpv_1_0},
      {EShTargetVulkan_1_1, EShTargetSpv_1_3}, {EShTargetVulkan_1_1, EShTargetSpv_1_4},
      {EShTargetVulkan_1_2, EShTargetSpv_1_5}, {EShTargetVulkan_1_3, EShTargetSpv_1_6},
      {EShTargetVulkan_1_3, EShTargetSpv_1_6}};
  const auto [vulkan, spirv] = kTargets[static_cast<size_t>(env)];
  shader.setEnvClient(EShClientVulkan, vulkan);
  shader.setEnvTarget(EShTargetSpv, spirv);
}

std::string PreambleFor(const FrontEndOptions& options) {
  std::string preamble = "#extension GL_GOOGLE_include_directive : enable\n";
  for (std::string define : options.defines) {
    define[define.find('=')] = ' ';
    absl::StrAppend(&preamble, "#define ", define, "\n");
  }
  return preamble;
}

absl::Status Refuse(const std::string& what) {
  return absl::InvalidArgumentError(absl::StrCat(kMainName, ": error: ", what));
}

// One try, at one stage and target. glslang keeps pointers to what it is given.
class Attempt {
 public:
  Attempt(const Bundle& bundle, const FrontEndOptions& options, const StageNames& stage,
          TargetEnv env)
      : options_(options),
        is_hlsl_(bundle.language == Language::kHlsl),
        text_(bundle.files.front().text.data()),
        size_(static_cast<int>(bundle.files.front().text.size())),
        name_(bundle.files.front().name.c_str()),
        preamble_(PreambleFor(options)),
        includer_(bundle),
        shader_(kGlslangStages[&stage - kStages.data()]) {
    shader_.setStringsWithLengthsAndNames(&text_, &size_, &name_, 1);
    shader_.setPreamble(preamble_.c_str());
    shader_.setEnvInput(is_hlsl_ ? glslang::EShSourceHlsl : glslang::EShSourceGlsl,
                        shader_.getStage(), glslang::EShClientVulkan, 100);
    SetTarget(env, shader_);
    shader_.setEntryPoint(entry_point().c_str());
    for (size_t kind = 0; kind < kGlslangResources.size(); ++kind) {
      shader_.setShiftBinding(
          kGlslangResources[kind],
          options.BaseOf(static_cast<ResourceKind>(kind), stage.bit).value_or(0));
    }
    shader_.setAutoMapBindings(options.Has(SourceFlag::kAutoBindUniforms));
    shader_.setAutoMapLocations(options.Has(SourceFlag::kAutoMapLocations));
    shader_.setHlslIoMapping(options.Has(SourceFlag::kHlslIomap));
    shader_.setInvertY(options.Has(SourceFlag::kInvertY));
    shader_.setNanMinMaxClamp(options.Has(SourceFlag::kNanClamp));
    if (options.Has(SourceFlag::kHlslFunctionality1)) shader_.setEnvTargetHlslFunctionality1();
  }

  absl::StatusOr<std::string> Preprocess() {
    std::string text;
    RETURN_IF_ERROR(Conclude(shader_.preprocess(GetDefaultResources(), kDefaultVersion, ENoProfile,
                                                false, false, Rules(), &text, includer_)));
    return text;
  }

  absl::StatusOr<internal::FrontEndOutput> Compile() {
    program_.addShader(&shader_);
    RETURN_IF_ERROR(
        Conclude(shader_.parse(GetDefaultResources(), kDefaultVersion, false, Rules(), includer_) &&
                 program_.link(Rules()) && program_.mapIO()));
    glslang::SpvOptions settings;
    settings.generateDebugInfo = options_.Has(SourceFlag::kDebugInfo);
    // Otherwise it would legalize HLSL itself, unchecked.
    settings.disableOptimizer = true;
    std::vector<uint32_t> words;
    spv::SpvBuildLogger logger;
    glslang::GlslangToSpv(*program_.getIntermediate(shader_.getStage()), words, &logger, &settings);
    // It tells here of what it has left out of the module.
    if (const std::string lacking = logger.getAllMessages(); !lacking.empty())
      return Refuse("glslang: " + lacking.substr(0, lacking.find('\n')));
    internal::FrontEndOutput output;
    output.set_spirv(words.data(), words.size() * sizeof(uint32_t));
    output.mutable_warnings()->Add(diagnostics_.warnings.begin(), diagnostics_.warnings.end());
    return output;
  }

 private:
  std::string entry_point() const {
    return is_hlsl_ && !options_.entry_point.empty() ? options_.entry_point : "main";
  }

  EShMessages Rules() const {
    int rules = EShMsgSpvRules | EShMsgVulkanRules | EShMsgCascadingErrors;
    if (is_hlsl_) rules |= EShMsgReadHlsl;
    if (is_hlsl_ || options_.Has(SourceFlag::kHlslOffsets)) rules |= EShMsgHlslOffsets;
    if (options_.Has(SourceFlag::kHlsl16BitTypes)) rules |= EShMsgHlslEnable16BitTypes;
    if (options_.Has(SourceFlag::kDebugInfo)) rules |= EShMsgDebugInfo;
    return static_cast<EShMessages>(rules);
  }

  absl::Status Conclude(bool succeeded) {
    diagnostics_.Add(absl::StrCat(shader_.getInfoLog(), program_.getInfoLog()));
    if (options_.Has(SourceFlag::kNoWarnings)) diagnostics_.warnings.clear();
    if (options_.Has(SourceFlag::kWarningsAsErrors)) diagnostics_.MakeWarningsErrors();
    if (diagnostics_.errors.empty())
      return succeeded ? absl::OkStatus() : Refuse(absl::StrCat("glslang: ", shader_.getInfoLog()));
    if (diagnostics_.errors.front().ends_with("Entry point not found"))
      return Refuse("there is no function " + entry_point() + "; name one with -fentry-point");
    return absl::InvalidArgumentError(absl::StrJoin(diagnostics_.errors, "\n"));
  }

  const FrontEndOptions& options_;
  const bool is_hlsl_;
  const char* const text_;
  const int size_;
  const char* const name_;
  const std::string preamble_;
  Includer includer_;
  Diagnostics diagnostics_;
  // In this order, since the program must be destroyed before its shader.
  glslang::TShader shader_;
  glslang::TProgram program_;
};

absl::StatusOr<const StageNames*> StageOf(const Bundle& bundle, const FrontEndOptions& options) {
  if (bundle.stage != 0) return FindStage(bundle.stage);
  ASSIGN_OR_RETURN(const std::string text,
                   Attempt(bundle, options, kStages.front(), TargetEnv::kVulkan13).Preprocess());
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

// glslang takes HLSL's wave intrinsics for any target. Capabilities come first in a module.
bool UsesSubgroups(const std::string& spirv) {
  constexpr size_t kHeaderBytes = 20;
  std::array<uint32_t, 2> words{};
  for (size_t at = kHeaderBytes; at + sizeof(words) <= spirv.size(); at += sizeof(words)) {
    std::memcpy(words.data(), spirv.data() + at, sizeof(words));
    if ((words[0] & spv::OpCodeMask) != spv::OpCapability) break;
    if (words[1] == spv::CapabilityGroupNonUniform) return true;
  }
  return false;
}

}  // namespace

std::string GlslangVersion() {
  const glslang::Version version = glslang::GetVersion();
  return absl::StrCat("glslang ", version.major, ".", version.minor, ".", version.patch);
}

absl::StatusOr<internal::FrontEndOutput> Compile(const Bundle& bundle, const Options& options) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  ASSIGN_OR_RETURN(const StageNames* stage, StageOf(bundle, options.front_end));
  std::vector<TargetEnv> targets = {options.target_env};
  // Subgroups need the second, and ray tracing and mesh shaders the third.
  if (options.target_env == TargetEnv::kAutomatic)
    targets = {TargetEnv::kVulkan10, TargetEnv::kVulkan11, TargetEnv::kVulkan12};
  absl::StatusOr<internal::FrontEndOutput> output;
  for (const TargetEnv env : targets) {
    output = Attempt(bundle, options.front_end, *stage, env).Compile();
    if (output.ok() && (env != TargetEnv::kVulkan10 || !UsesSubgroups(output->spirv()))) break;
  }
  return output;
}

}  // namespace shadercache::source
