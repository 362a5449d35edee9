#include <algorithm>
#include <cstring>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>
#include <spirv/unified1/spirv.hpp>

#include "base/spirv_header.h"
#include "compiler/toolchain/recipes.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {
namespace {

// By name, since older headers lack the newer environments.
std::optional<spv_target_env> LibraryEnv(TargetEnv env) {
  spv_target_env parsed{};
  return spvParseTargetEnv(Name(env), &parsed) ? std::optional(parsed) : std::nullopt;
}

std::vector<uint32_t> ToWords(const std::string& bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return words;
}

// Older validators know these extensions' capabilities only by the vendor's name for them.
void DeclareFormerNames(std::vector<uint32_t>& words) {
  constexpr std::pair<std::string_view, std::string_view> kFormerNames[] = {
      {"SPV_KHR_compute_shader_derivatives", "SPV_NV_compute_shader_derivatives"},
      {"SPV_EXT_shader_subgroup_partitioned", "SPV_NV_shader_subgroup_partitioned"}};
  for (size_t at = kSpirvHeaderWords, count = 0; at < words.size(); at += count) {
    const uint32_t op = words[at] & spv::OpCodeMask;
    count = words[at] >> spv::WordCountShift;
    if ((op != spv::OpCapability && op != spv::OpExtension) || count < 2 ||
        count > words.size() - at) {
      return;
    }
    const auto* text = reinterpret_cast<const char*>(&words[at + 1]);
    const std::string name(text, strnlen(text, (count - 1) * sizeof(uint32_t)));
    for (const auto& [present, former] : kFormerNames) {
      if (op != spv::OpExtension || name != present) continue;
      std::vector<uint32_t> added(former.size() / sizeof(uint32_t) + 2);
      added[0] = added.size() << spv::WordCountShift | spv::OpExtension;
      std::memcpy(&added[1], former.data(), former.size());
      words.insert(words.begin() + at + count, added.begin(), added.end());
    }
  }
}

spvtools::MessageConsumer KeepFirstError(std::string& error) {
  return [&error](spv_message_level_t level, const char*, const spv_position_t&, const char* text) {
    if (level <= SPV_MSG_ERROR && error.empty()) {
      error = std::string(absl::StripAsciiWhitespace(text));
    }
  };
}

template <typename Register>
Passes StockNames(Register add_recipe) {
  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_0);
  add_recipe(optimizer);
  const std::vector<const char*> names = optimizer.GetPassNames();
  return {names.begin(), names.end()};
}

class LibraryToolchain final : public Toolchain {
 public:
  LibraryToolchain() {
    description_.set_version(absl::StrCat("SPIRV-Tools ", spvSoftwareVersionString()));
    description_.set_identity(absl::StrCat("library ", spvSoftwareVersionDetailsString()));
    description_.set_newest_env(LibraryEnv(TargetEnv::kVulkan14) ? v1::TARGET_ENV_VULKAN_1_4
                                                                 : v1::TARGET_ENV_VULKAN_1_3);
    SetRecipe(StockNames([](auto& optimizer) { optimizer.RegisterLegalizationPasses(); }),
              *description_.mutable_legalization());
    SetRecipe(WithFewerCleanups(
                  StockNames([](auto& optimizer) { optimizer.RegisterPerformancePasses(); })),
              *description_.mutable_performance());
    SetRecipe(StockNames([](auto& optimizer) { optimizer.RegisterSizePasses(); }),
              *description_.mutable_size());
  }

  const internal::ToolchainDescription& description() const override { return description_; }

  absl::Status Validate(const std::string& module, const Rules& rules) override {
    std::string error;
    spvtools::SpirvTools tools(LibraryEnv(rules.env).value());
    tools.SetMessageConsumer(KeepFirstError(error));
    spvtools::ValidatorOptions options;
    options.SetBeforeHlslLegalization(rules.before_legalization);
    options.SetRelaxBlockLayout(rules.layout >= BlockLayout::kRelaxed);
    options.SetUniformBufferStandardLayout(rules.layout >= BlockLayout::kStd430);
    options.SetScalarBlockLayout(rules.layout >= BlockLayout::kScalar);
    std::vector<uint32_t> words = ToWords(module);
    DeclareFormerNames(words);
    // Names cost a parse of their own, and only a message needs them.
    for (const bool with_names : {false, true}) {
      error.clear();
      options.SetFriendlyNames(with_names);
      if (tools.Validate(words.data(), words.size(), options)) return absl::OkStatus();
    }
    return absl::InvalidArgumentError(error);
  }

  absl::StatusOr<std::string> Optimise(const std::string& module, TargetEnv env,
                                       const Passes& passes) override {
    std::string error;
    spvtools::Optimizer optimizer(LibraryEnv(env).value());
    optimizer.SetMessageConsumer(KeepFirstError(error));
    for (const std::string& pass : passes) {
      if (pass == "eliminate-dead-code-aggressive") {
        optimizer.RegisterPass(spvtools::CreateAggressiveDCEPass(/*preserve_interface=*/true));
      } else if (!optimizer.RegisterPassFromFlag("--" + pass)) {
        return BadPass(error);
      }
    }
    spvtools::OptimizerOptions options;
    options.set_run_validator(false);
    options.set_preserve_bindings(true);
    options.set_preserve_spec_constants(true);
    const std::vector<uint32_t> input = ToWords(module);
    std::vector<uint32_t> output;
    if (!optimizer.Run(input.data(), input.size(), &output, options)) {
      return absl::AbortedError("the optimiser failed: " + error);
    }
    return std::string(reinterpret_cast<const char*>(output.data()),
                       output.size() * sizeof(uint32_t));
  }

 private:
  internal::ToolchainDescription description_;
};

}  // namespace

std::unique_ptr<Toolchain> MakeLibraryToolchain() { return std::make_unique<LibraryToolchain>(); }

}  // namespace shadercache
