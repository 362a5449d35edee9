#include "client/cli/key_options.h"

#include <regex>

#include "base/choice_option.h"
#include "client/cli/glslc_flags.h"

namespace shadercache::cli {
namespace {

BindlessGuard ParseGuard(const std::string& text) {
  // Nine digits always fit.
  const std::regex form(R"(\s*(\d{1,9}):(\d{1,9})\s*=\s*(\d{1,9}):(\d{1,9})\s*)");
  std::smatch parts;
  if (!std::regex_match(text, parts, form)) {
    throw CLI::ValidationError("--guard-bindless",
                               text + " is not SET:BINDING=SET:BINDING, such as 0:0=0:2");
  }
  const auto number = [&](size_t i) -> uint32_t { return std::stoul(parts[i]); };
  return {{number(1), number(2)}, {number(3), number(4)}};
}

void AddPassOptions(CLI::App& command, Options& options) {
  const auto set_guards = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.guard_bindless.push_back(ParseGuard(text));
  };
  CLI::Option* guards =
      command
          .add_option_function<std::vector<std::string>>(
              "--guard-bindless", set_guards,
              "Check each access to a table of textures against a metadata buffer; may be repeated")
          ->allow_extra_args(false)
          ->type_name("SET:BINDING=SET:BINDING");
  // Options take effect in the order in which they are added.
  const auto set_defaults = [&options](const std::vector<uint32_t>& types) {
    for (BindlessGuard& guard : options.guard_bindless) guard.default_types = types;
  };
  command
      .add_option_function<std::vector<uint32_t>>(
          "--default-types", set_defaults,
          "The type ids of the default textures after a table's slots; by default those that the "
          "shader uses")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("ID,...")
      ->needs(guards);
  command.add_flag("--clamp-fetch", options.clamp_fetch, "Clamp every fetch to its image");
  command.add_flag("--hoist-samples", options.hoist_samples,
                   "Move independent samples up beside earlier ones");
}

}  // namespace

void AddKeyOptions(CLI::App& command, Options& options, SourceSettings& source) {
  CLI::Option* level = AddChoice(command, "--level", options.level, kLevelNames,
                                 "Also spelled -O (the default), -Os and -O0")
                           ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  AddChoice(command, "--target-env", options.target_env, kTargetEnvNames,
            "By default the lowest that fits");
  AddChoice(command, "--block-layout", options.block_layout, kBlockLayoutNames,
            "By default the strictest that fits");
  const auto add_list = [&](const char* flag, std::vector<std::string>& passes, const char* help) {
    return command.add_option(flag, passes, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("PASS,...");
  };
  add_list("--passes", options.passes, "Run these spirv-opt passes in place of a stock recipe")
      ->excludes(level);
  add_list("--skip-pass", options.skip_passes, "Never run these passes");
  command.add_flag("--strip", options.strip, "Remove names and other debug data");
  command.add_flag("--drop-unused-bindings", options.drop_unused_bindings,
                   "Let unused bindings go");
  AddChoice(command, "--to", options.front_end.to_spirv, std::array{"same", "spirv"},
            "Whether Direct3D containers stay what they are, or are translated");
  AddPassOptions(command, options);
  command
      .add_option("--compiler", source.compiler,
                  "Have the daemon run this in place of its own glslang: a program, or a name and "
                  "version that stats lists")
      ->type_name("dxc|slangc|glslc|glslangValidator");
  command
      .add_option("--compiler-argument", source.compiler_arguments,
                  "One word for that compiler, after an equals sign; may be repeated")
      ->allow_extra_args(false)
      ->type_name("WORD");
  AddSourceFlags(command, source);
  AddFrontEndFlags(command, options.front_end);
}

}  // namespace shadercache::cli
