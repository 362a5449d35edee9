#include "compiler/native/shader_check.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <spirv-tools/libspirv.hpp>
#include <spirv/unified1/spirv.hpp>

#include <absl/strings/str_cat.h>

#include "base/spirv_header.h"
#include "base/status_macros.h"
#include "compiler/native/device_tables.h"

namespace shadercache::native {
namespace {

using Words = std::span<const uint32_t>;

// The first three are of modules that are newer than the validator. Old compilers made the others,
// games ship them, and drivers take them.
constexpr std::array kToleratedErrors = {
    "Invalid capability operand", "Invalid source language operand",
    "Invalid extended instruction import", "The Result Type of OpArrayLength",
    "[VUID-StandaloneSpirv-Flat-04744]"};

// The operands of each instruction with that opcode, up to the first function.
std::vector<Words> OperandsOfEach(Words words, spv::Op op) {
  std::vector<Words> found;
  for (words = words.subspan(kSpirvHeaderWords); !words.empty();) {
    const size_t count = words[0] >> spv::WordCountShift;
    if (count == 0 || count > words.size() || (words[0] & spv::OpCodeMask) == spv::OpFunction)
      break;
    if ((words[0] & spv::OpCodeMask) == op && count > 1)
      found.push_back(words.subspan(1, count - 1));
    words = words.subspan(count);
  }
  return found;
}

absl::Status CheckCapability(const Device& device, uint32_t capability) {
  const vulkan::CapabilityNeed* unmet = nullptr;
  for (const vulkan::CapabilityNeed& need : vulkan::kCapabilityNeeds) {
    if (need.capability != capability) continue;
    if (device.Supports(need.provider)) return absl::OkStatus();
    unmet = &need;
  }
  if (unmet == nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("it uses ", unmet->name, ", and the GPU lacks ", unmet->provider));
}

absl::Status Validate(Words words) {
  const uint32_t minor = words[1] >> 8 & 0xff;
  spvtools::SpirvTools tools(minor <= 3   ? SPV_ENV_VULKAN_1_1
                             : minor <= 5 ? SPV_ENV_VULKAN_1_2
                                          : SPV_ENV_VULKAN_1_3);
  std::string error;
  tools.SetMessageConsumer(
      [&](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
        if (error.empty()) error = message;
      });
  // Whether the game has enabled what these need is not recorded.
  spvtools::ValidatorOptions options;
  options.SetSkipBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  options.SetFriendlyNames(false);
  if (tools.Validate(words.data(), words.size(), options)) return absl::OkStatus();
  if (std::ranges::any_of(kToleratedErrors,
                          [&](const char* start) { return error.starts_with(start); }))
    return absl::OkStatus();
  return absl::InvalidArgumentError("it is invalid: " + error.substr(0, error.find('\n')));
}

}  // namespace

absl::Status CheckModule(const Device& device, Words words) {
  if (words.size() < kSpirvHeaderWords || words[0] != spv::MagicNumber)
    return absl::InvalidArgumentError("it is not SPIR-V");
  for (const Words operands : OperandsOfEach(words, spv::OpCapability))
    RETURN_IF_ERROR(CheckCapability(device, operands[0]));
  return Validate(words);
}

absl::Status CheckEntryPoint(Words words, const VkPipelineShaderStageCreateInfo& stage) {
  // The models of the stages, in the order of their bits. Mesh shading has two of each.
  static const std::multimap<uint32_t, uint32_t> kModels = {
      {0x1, spv::ExecutionModelVertex},
      {0x2, spv::ExecutionModelTessellationControl},
      {0x4, spv::ExecutionModelTessellationEvaluation},
      {0x8, spv::ExecutionModelGeometry},
      {0x10, spv::ExecutionModelFragment},
      {0x20, spv::ExecutionModelGLCompute},
      {0x40, spv::ExecutionModelTaskEXT},
      {0x40, spv::ExecutionModelTaskNV},
      {0x80, spv::ExecutionModelMeshEXT},
      {0x80, spv::ExecutionModelMeshNV},
      {0x100, spv::ExecutionModelRayGenerationKHR},
      {0x200, spv::ExecutionModelAnyHitKHR},
      {0x400, spv::ExecutionModelClosestHitKHR},
      {0x800, spv::ExecutionModelMissKHR},
      {0x1000, spv::ExecutionModelIntersectionKHR},
      {0x2000, spv::ExecutionModelCallableKHR}};
  const auto [first, last] = kModels.equal_range(stage.stage);
  for (const Words operands : OperandsOfEach(words, spv::OpEntryPoint)) {
    const Words name = operands.subspan(std::min<size_t>(2, operands.size()));
    if (std::any_of(first, last, [&](const auto& model) { return model.second == operands[0]; }) &&
        std::strlen(stage.pName) < name.size_bytes() &&
        std::memcmp(name.data(), stage.pName, std::strlen(stage.pName) + 1) == 0)
      return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("its module has no entry point ", stage.pName,
                                                 " for the stage ", static_cast<int>(stage.stage)));
}

}  // namespace shadercache::native
