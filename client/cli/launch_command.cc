#include "client/cli/launch_command.h"

#include <CLI/CLI.hpp>

#include "base/environment.h"
#include "client/cli/common_options.h"
#include "client/launcher/launcher.h"

namespace shadercache::cli {
namespace {

// Returns the status to exit with, if that is to happen at once.
std::optional<int> ReadLauncherOptions(const std::vector<std::string>& words,
                                       launcher::LaunchSettings& settings) {
  Arguments arguments;
  CLI::App app("Does what a compiler would do, from the cache.", "shadercache");
  app.allow_windows_style_options(false)->footer("Then come a compiler and its own arguments.");
  AddServerOptions(app, arguments);
  AddProjectOption(app, arguments.settings);
  AddTimeoutOption(app, arguments);
  app.add_flag_callback(
      "--farm", [&] { arguments.settings.traffic = v1::TRAFFIC_FARM; },
      "Let engines' requests go first");
  CLI::Option* const target =
      app.add_option("--depfile-target", settings.depfile_target, "The output that it names")
          ->type_name("FILE");
  app.add_option("--depfile", settings.depfile, "Write a depfile, whatever the compiler")
      ->needs(target)
      ->type_name("FILE");
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  settings.server = arguments.server;
  settings.credential_sources = arguments.credential_sources;
  settings.request = arguments.settings;
  settings.deadline = arguments.deadline;
  return std::nullopt;
}

}  // namespace

std::optional<size_t> FindCompilerWord(const std::vector<std::string>& words) {
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word.starts_with("--")) {
      const bool is_flag = word == "--json" || word == "--farm" || word == "--help";
      if (!is_flag && word.find('=') == std::string::npos) ++at;
    } else if (word != "explain") {
      // `explain dxc_blur.spv` is about a file, and a command has arguments.
      const bool is_subject =
          std::ranges::count(words.begin(), words.begin() + at, "explain") > 0 &&
          (at + 1 == words.size() || !launcher::CompilerNamed(word).ok());
      return command::CompilerOfProgram(word) && !is_subject ? std::optional(at) : std::nullopt;
    }
  }
  return std::nullopt;
}

int RunLauncher(const std::vector<std::string>& own, const std::vector<std::string>& command) {
  launcher::LaunchSettings settings{.server = Variable("SHADERCACHE_SERVER")};
  // Most commands have none, and describing them would take a tenth of a hit.
  if (!own.empty()) {
    if (const std::optional<int> status = ReadLauncherOptions(own, settings)) return *status;
  }
  if (settings.request.project.empty()) settings.request.project = Variable("SHADERCACHE_PROJECT");
  settings.request.omit_reflection = true;
  return launcher::Launch(settings, command);
}

}  // namespace shadercache::cli
