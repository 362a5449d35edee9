#include <algorithm>
#include <cstring>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>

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
    SetRecipe(StockNames([](auto& optimizer) { optimizer.RegisterPerformancePasses(); }),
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
    const std::vector<uint32_t> words = ToWords(module);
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
