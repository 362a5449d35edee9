#include "compiler/source/glslang_run.h"

#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "base/status_macros.h"
#include "compiler/source/diagnostics.h"
#include "compiler/source/hlsl/macros.h"
#include "compiler/source/includer.h"
#include "compiler/spirv/parse.h"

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

std::pair<glslang::EShTargetClientVersion, glslang::EShTargetLanguageVersion> VersionsOf(
    TargetEnv env) {
  using namespace glslang;
  // In the order of TargetEnv. Vulkan 1.4 added no version of SPIR-V.
  constexpr std::pair<EShTargetClientVersion, EShTargetLanguageVersion> kTargets[] = {
      {EShTargetVulkan_1_0, EShTargetSpv_1_0}, {EShTargetVulkan_1_0, EShTargetSpv_1_0},
      {EShTargetVulkan_1_1, EShTargetSpv_1_3}, {EShTargetVulkan_1_1, EShTargetSpv_1_4},
      {EShTargetVulkan_1_2, EShTargetSpv_1_5}, {EShTargetVulkan_1_3, EShTargetSpv_1_6},
      {EShTargetVulkan_1_3, EShTargetSpv_1_6}};
  return kTargets[static_cast<size_t>(env)];
}

glslang::EShTargetLanguageVersion SpirvVersionOf(const Target& target) {
  const std::string& named = target.options.spirv_version;
  if (named.empty()) return VersionsOf(target.env).second;
  return static_cast<glslang::EShTargetLanguageVersion>(spirv::Version(1, named.back() - '0'));
}

EProfile ProfileOf(const std::string& glsl_version) {
  if (glsl_version.ends_with("es")) return EEsProfile;
  if (glsl_version.ends_with("core")) return ECoreProfile;
  return glsl_version.ends_with("compatibility") ? ECompatibilityProfile : ENoProfile;
}

// glslang takes a register's name, its set and its binding in turn.
std::vector<std::string> RegistersOf(const Target& target) {
  std::vector<std::string> words;
  for (const auto& [stage, name, set, binding] : target.options.register_bindings) {
    if (stage == 0 || stage == target.stage->bit)
      words.insert(words.end(), {name, absl::StrCat(set), absl::StrCat(binding)});
  }
  return words;
}

std::string PreambleFor(Language language, const Target& target) {
  std::vector<std::string> defines;
  if (language == Language::kHlsl)
    defines = hlsl::PredefinedMacros(target.options, target.stage->bit, SpirvVersionOf(target));
  defines.insert(defines.end(), target.options.defines.begin(), target.options.defines.end());
  std::string preamble = "#extension GL_GOOGLE_include_directive : enable\n";
  for (std::string& define : defines) {
    define[define.find('=')] = ' ';
    absl::StrAppend(&preamble, "#define ", define, "\n");
  }
  return preamble;
}

absl::Status RefuseRun(const std::string& what) {
  return absl::InvalidArgumentError(absl::StrCat(kMainName, ": error: ", what));
}

// One try, at one stage and target. glslang keeps pointers to what it is given.
class Attempt {
 public:
  Attempt(const Bundle& bundle, const Target& target)
      : options_(target.options),
        entry_point_(EntryPointOf(bundle, options_)),
        is_hlsl_(bundle.language == Language::kHlsl),
        forced_version_(is_hlsl_ ? "" : options_.glsl_version),
        text_(bundle.files.front().text.data()),
        size_(static_cast<int>(bundle.files.front().text.size())),
        name_(bundle.files.front().name.c_str()),
        preamble_(PreambleFor(bundle.language, target)),
        includer_(bundle),
        shader_(kGlslangStages[target.stage - kStages.data()]) {
    shader_.setStringsWithLengthsAndNames(&text_, &size_, &name_, 1);
    shader_.setPreamble(preamble_.c_str());
    shader_.setEnvInput(is_hlsl_ ? glslang::EShSourceHlsl : glslang::EShSourceGlsl,
                        shader_.getStage(), glslang::EShClientVulkan, 100);
    shader_.setEnvClient(glslang::EShClientVulkan, VersionsOf(target.env).first);
    shader_.setEnvTarget(glslang::EShTargetSpv, SpirvVersionOf(target));
    shader_.setEntryPoint(entry_point_.c_str());
    for (size_t kind = 0; kind < kGlslangResources.size(); ++kind) {
      shader_.setShiftBinding(
          kGlslangResources[kind],
          options_.BaseOf(static_cast<ResourceKind>(kind), target.stage->bit).value_or(0));
    }
    shader_.setResourceSetBinding(RegistersOf(target));
    if (options_.Has(SourceFlag::kAutoCombinedImageSampler))
      shader_.setTextureSamplerTransformMode(EShTexSampTransUpgradeTextureRemoveSampler);
    shader_.setAutoMapBindings(options_.Has(SourceFlag::kAutoBindUniforms));
    shader_.setAutoMapLocations(options_.Has(SourceFlag::kAutoMapLocations));
    shader_.setHlslIoMapping(options_.Has(SourceFlag::kHlslIomap));
    shader_.setNanMinMaxClamp(options_.Has(SourceFlag::kNanClamp));
    if (options_.Has(SourceFlag::kHlslFunctionality1)) shader_.setEnvTargetHlslFunctionality1();
  }

  absl::StatusOr<std::string> Preprocess() {
    std::string text;
    RETURN_IF_ERROR(
        Conclude(shader_.preprocess(GetDefaultResources(), Version(), ProfileOf(forced_version_),
                                    !forced_version_.empty(), false, Rules(), &text, includer_)));
    return text;
  }

  absl::StatusOr<Translation> Compile() {
    program_.addShader(&shader_);
    RETURN_IF_ERROR(
        Conclude(shader_.parse(GetDefaultResources(), Version(), ProfileOf(forced_version_),
                               !forced_version_.empty(), false, Rules(), includer_) &&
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
      return RefuseRun("glslang: " + lacking.substr(0, lacking.find('\n')));
    ASSIGN_OR_RETURN(spirv::Module module,
                     spirv::Parse({reinterpret_cast<const char*>(words.data()),
                                   words.size() * sizeof(uint32_t)}));
    return Translation{std::move(module), diagnostics_.warnings};
  }

 private:
  int Version() const {
    return forced_version_.empty() ? kDefaultVersion : std::stoi(forced_version_);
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
      return succeeded ? absl::OkStatus()
                       : RefuseRun(absl::StrCat("glslang: ", shader_.getInfoLog()));
    if (diagnostics_.errors.front().ends_with("Entry point not found"))
      return RefuseRun("there is no function " + entry_point_ + "; name one with -fentry-point");
    return absl::InvalidArgumentError(absl::StrJoin(diagnostics_.errors, "\n"));
  }

  const FrontEndOptions& options_;
  const std::string entry_point_;
  const bool is_hlsl_;
  const std::string forced_version_;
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

}  // namespace

std::string EntryPointOf(const Bundle& bundle, const FrontEndOptions& options) {
  return bundle.language == Language::kHlsl && !options.entry_point.empty() ? options.entry_point
                                                                            : "main";
}

absl::StatusOr<std::string> Preprocess(const Bundle& bundle, const Target& target) {
  return Attempt(bundle, target).Preprocess();
}

absl::StatusOr<Translation> Translate(const Bundle& bundle, const Target& target) {
  return Attempt(bundle, target).Compile();
}

}  // namespace shadercache::source
