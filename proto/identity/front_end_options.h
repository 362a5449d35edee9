#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache {

// These mirror options.proto, as those of options.h do. The names are glslc's.

enum class SourceFlag {
  kAutoBindUniforms,
  kAutoMapLocations,
  kHlslIomap,
  kHlslOffsets,
  kHlsl16BitTypes,
  kHlslFunctionality1,
  kInvertY,
  kNanClamp,
  kDebugInfo,
  kNoWarnings,
  kWarningsAsErrors,
  kAutoCombinedImageSampler,
  kPreprocess
};
inline constexpr std::array kSourceFlagNames = {"fauto-bind-uniforms",
                                                "fauto-map-locations",
                                                "fhlsl-iomap",
                                                "fhlsl-offsets",
                                                "fhlsl-16bit-types",
                                                "fhlsl-functionality1",
                                                "finvert-y",
                                                "fnan-clamp",
                                                "g",
                                                "w",
                                                "Werror",
                                                "fauto-combined-image-sampler",
                                                "E"};

enum class ResourceKind { kUbo, kTexture, kSampler, kUav, kImage, kSsbo };
inline constexpr std::array kResourceKindNames = {"ubo", "texture", "sampler",
                                                  "uav", "image",   "ssbo"};

struct BindingBase {
  ResourceKind kind = ResourceKind::kUbo;
  /// A bit of stages.h, or 0 for every stage.
  uint32_t stage = 0;
  uint32_t base = 0;

  friend auto operator<=>(const BindingBase&, const BindingBase&) = default;
};

struct RegisterBinding {
  /// As in `BindingBase`.
  uint32_t stage = 0;
  std::string name;
  uint32_t set = 0;
  uint32_t binding = 0;

  friend bool operator==(const RegisterBinding&, const RegisterBinding&) = default;
};

/// How source or a Direct3D container becomes SPIR-V. options.proto documents each field.
struct FrontEndOptions {
  bool to_spirv = false;
  std::vector<std::string> defines;
  std::string entry_point;
  std::vector<SourceFlag> flags;
  std::vector<BindingBase> binding_bases;
  std::string glsl_version;
  std::string spirv_version;
  std::vector<RegisterBinding> register_bindings;
  bool disassemble = false;

  bool Has(SourceFlag flag) const;
  /// Empty if none is given for that stage. The options must be canonical.
  std::optional<uint32_t> BaseOf(ResourceKind kind, uint32_t stage) const;

  friend bool operator==(const FrontEndOptions&, const FrontEndOptions&) = default;
};

/// As for `Options`. Returns InvalidArgument for text that is no macro or entry point, an unknown
/// stage, or too much of anything.
absl::StatusOr<FrontEndOptions> Canonical(FrontEndOptions options);
std::string Encode(const FrontEndOptions& options);

}  // namespace shadercache
