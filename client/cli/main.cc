// shadercache: the command.

#include <set>

#include <CLI/CLI.hpp>

#include "base/environment.h"
#include "client/cli/commands.h"
#include "client/cli/common_options.h"
#include "client/cli/fail.h"
#include "client/cli/farm_options.h"
#include "client/cli/files.h"
#include "client/cli/glslc_flags.h"
#include "client/cli/key_options.h"
#include "client/cli/launch_command.h"
#include "client/cli/local_daemon.h"
#include "client/cli/output_format.h"
#include "client/cli/prewarm/shader_stream.h"
#include "client/cli/standard_streams.h"
#include "client/cli/text.h"
#include "proto/command/compilers.h"

namespace shadercache::cli {
namespace {

// What `compile` and `pack` share.
void AddCompileOptions(CLI::App& command, Arguments& arguments, const char* output_help) {
  RequestSettings& settings = arguments.settings;
  command
      .add_option("paths", arguments.paths,
                  "SPIR-V, DXBC, DXIL, GLSL or HLSL files, and folders of them")
      ->type_name("PATH");
  command.add_option("-o,--output", arguments.out, output_help)
      ->transform([](const std::string& out) {
        if (out.empty()) throw CLI::ValidationError("it must not be empty");
        return out == "-" ? kStandardOutput : out;
      })
      ->type_name("OUT");
  command
      .add_option("--root", arguments.roots,
                  "Call each result by its input's path from there; may be repeated")
      ->allow_extra_args(false)
      ->type_name("DIR");
  AddKeyOptions(command, arguments.settings.options, arguments.source);
  AddToolchainOption(command, arguments);
  AddDepfileFlags(command, arguments.depfile);
  AddRequestOptions(command, settings);
  command.add_flag_callback(
      "--farm", [&settings] { settings.traffic = v1::TRAFFIC_FARM; },
      "Let engines' requests go first");
  AddCommonOptions(command, arguments);
  command
      .add_flag("--details", arguments.details, "Add the reflection and the report to each line")
      ->needs("--json");
}

CLI::App* AddCompile(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("compile", "Get shaders optimised, validated and checked");
  AddCompileOptions(command, arguments, "A file for one file, otherwise a folder");
  command.add_flag("--fallback", arguments.fallback,
                   "If the daemon is down, go on with one of your own");
  AddOutputFormatFlags(command, arguments);
  command.get_option("paths")->required();
  command.callback([&arguments] {
    CompleteOutput(arguments);
    if (arguments.json && arguments.out == kStandardOutput)
      throw CLI::ValidationError("--json", "it needs standard output, and -o has taken that");
  });
  return &command;
}

CLI::App* AddPack(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("pack", "Compile shaders into one file to ship, or check such a file");
  AddCompileOptions(command, arguments, "The pack to write");
  command.add_flag("--compress", arguments.compress, "Make it smaller, and slower to read");
  command
      .add_option("--check", arguments.check,
                  "Say whether any of this pack's shaders is withdrawn, damaged or not proved")
      ->excludes("paths", "--output", "--compress")
      ->type_name("PACK");
  command.callback([&arguments] {
    if (arguments.check.empty() && (arguments.paths.empty() || arguments.out.empty())) {
      throw CLI::RequiredError("PATH... with -o, or --check,");
    }
  });
  return &command;
}

CLI::App* AddVerify(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "verify", "Prove that one shader may replace another, or show a difference");
  command.add_option("modules", arguments.paths, "The reference, then the candidate")
      ->required()
      ->expected(2)
      ->type_name("FILE");
  command.add_flag("--ignore-interface", arguments.ignore_interface, "Judge by behaviour alone");
  AddSourceFlags(command, arguments.source);
  AddFrontEndFlags(command, arguments.settings.options.front_end);
  AddToolchainOption(command, arguments);
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddExplain(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("explain", "Show why a shader misses, or how it was made and checked");
  command
      .add_option("subject", arguments.paths,
                  "An input, with the options that it was compiled with; a key; or last, a "
                  "compiler with its arguments")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("FILE|KEY");
  command
      .add_option("--repro", arguments.out, "Write there what a bug report to SPIRV-Tools needs")
      ->type_name("DIR");
  AddKeyOptions(command, arguments.settings.options, arguments.source);
  AddToolchainOption(command, arguments);
  AddRequestOptions(command, arguments.settings);
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddReverify(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "reverify", "Prove the stored shaders, and smoke-test them on the present device");
  command.add_flag("--wait", arguments.wait, "Return when it is done, and say what it found");
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddSelfTest(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "selftest", "Check every way of sampling on the daemon's device and optimiser");
  AddToolchainOption(command, arguments);
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddDoctor(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("doctor", "Say what is wrong with the connection, device or toolchain");
  AddToolchainOption(command, arguments);
  AddProjectOption(command, arguments.settings);
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddBackup(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("backup", "Copy the daemon's store, while it runs");
  command.add_option("folder", arguments.out, "A new folder, for \"shadercached restore\"")
      ->required()
      ->type_name("DIR");
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddStats(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("stats", "Show how the daemon is doing");
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddStop(CLI::App& app, Arguments& /*arguments*/) {
  return app.add_subcommand("stop", "Stop your own daemon, or one on a Unix socket");
}

// Describing every command takes a sixth of the time of a hit, so one that is plainly named is
// described alone.
void AddCommands(CLI::App& app, Arguments& arguments, const std::vector<std::string>& words) {
  using Command = std::pair<std::string_view, CLI::App* (*)(CLI::App&, Arguments&)>;
  const std::vector<Command> commands = {
      {"compile", AddCompile},   {"pack", AddPack},       {"prewarm", AddPrewarm},
      {"jobs", AddJobs},         {"pin", AddPin},         {"purge", AddPurge},
      {"verify", AddVerify},     {"explain", AddExplain}, {"reverify", AddReverify},
      {"selftest", AddSelfTest}, {"stats", AddStats},     {"doctor", AddDoctor},
      {"backup", AddBackup},     {"stop", AddStop},       {"pipelines", AddPipelines},
      {"list", AddList}};
  const size_t first = !words.empty() && words[0] == "--server" ? 2 : 0;
  const auto named = std::ranges::find(
      commands, first < words.size() ? words[first] : std::string(), &Command::first);
  for (const Command& command : commands) {
    if (named == commands.end() || &command == &*named) command.second(app, arguments);
  }
}

int Stop(const std::string& server, const Credentials& credentials) {
  const absl::StatusOr<std::string> address = server.empty() ? FindLocalDaemon() : server;
  if (absl::IsNotFound(address.status())) return 0;
  if (!address.ok()) return Fail(address.status());
  const absl::Status status = StopAndWait(*address, [&] {
    return AdminClient(*address, credentials, {.retry_timeout = {}}).Shutdown();
  });
  return status.ok() ? 0 : Fail(status);
}

// Another daemon has its own store, pins and jobs, so acting on it would not do what was asked.
std::string FirstServerOnly(const std::string& servers) {
  const std::vector<std::string> each = SplitAddresses(servers);
  if (each.size() == 1) return servers;
  PrintError("this command goes only to the first address, " + each.front() +
             "; name another with --server");
  return each.front();
}

// Those on this machine that the command names, for the per-user daemon to run.
std::vector<launcher::LocalCompiler> CompilersNamedBy(const std::string& command,
                                                      const Arguments& arguments) {
  std::set<std::string> names = {arguments.source.compiler};
  if (!arguments.compiler_command.empty()) names.insert(arguments.compiler_command.front());
  if (command == "prewarm" || command == "pin") {
    for (const ManifestEntry& entry :
         ReadManifests(arguments.paths, {arguments.settings.options, arguments.source})
             .value_or(std::vector<ManifestEntry>()))
      names.insert(entry.settings->source.compiler);
  }
  std::vector<launcher::LocalCompiler> compilers;
  for (const std::string& name : names) {
    const auto compiler = launcher::CompilerNamed(name);
    if (compiler.ok() && !compiler->path.empty()) compilers.push_back(*compiler);
  }
  return compilers;
}

// Sets `error_status` to the status that the command exits with when it cannot do its work.
int RunCommand(const std::vector<std::string>& typed, std::vector<std::string> compiler_command,
               int& error_status) {
  Arguments arguments{.compiler_command = std::move(compiler_command)};
  CLI::App app("Gets shaders optimised, checked on a GPU and cached.", "shadercache");
  // A path may start with a slash on Windows too.
  app.require_subcommand(1)->fallthrough()->allow_windows_style_options(false);
  app.footer("In front of dxc, slangc, glslc or glslangValidator, it caches that compiler.");
  app.set_version_flag("--version", SHADERCACHE_VERSION);
  AddServerOptions(app, arguments);
  AddCommands(app, arguments, typed);
  try {
    const std::vector<std::string> words = RespellGlslcFlags(typed);
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    // Otherwise a misspelt command is reported as a missing one.
    if (app.get_subcommands().empty() && error.get_exit_code() != 0 && app.remaining_size() > 0)
      return Fail(
          absl::InvalidArgumentError(app.remaining().front() + " is no command; --help lists them"),
          kExitUsage);
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  ApplyToSource(arguments.settings.options, arguments.source);
  if (const auto options = Canonical(arguments.settings.options); !options.ok()) {
    return Fail(options.status(), kExitUsage);
  }
  const std::string command = app.get_subcommands().front()->get_name();
  // An engine looks in a pack for source that lies under other paths.
  if (command == "pack") arguments.source.names_are_paths = false;
  if (arguments.format.only_dependencies) return PrintDependencies(arguments);
  // For these two, status 1 is a finding about the shaders.
  if (command == "verify" || !arguments.check.empty()) error_status = kExitUsage;
  if (command == "purge" || command == "pin" || command == "backup" || command == "reverify" ||
      command == "stop")
    arguments.server = FirstServerOnly(arguments.server);
  if (command == "doctor") return RunDoctor(arguments);
  const absl::StatusOr<Credentials> credentials = Credentials::Load(arguments.credential_sources);
  if (!credentials.ok()) return Fail(credentials.status(), kExitUsage);
  arguments.credentials = *credentials;
  if (command == "stop") return Stop(arguments.server, *credentials);

  const absl::StatusOr<LocalDaemon> local =
      arguments.server.empty() ? EnsureLocalDaemon(CompilersNamedBy(command, arguments))
                               : LocalDaemon();
  if (!local.ok()) return Fail(local.status(), error_status);
  if (arguments.server.empty()) arguments.server = local->address;
  if (command == "compile") return RunCompile(arguments);
  const AdminClient client(arguments.server, *credentials, {.deadline = arguments.deadline});
  if (command == "pack")
    return (arguments.check.empty() ? RunPack : RunPackCheck)(client, arguments);
  if (arguments.farm.list_pins) return RunListPins(client, arguments);
  if (arguments.farm.unpin) return RunUnpin(client, arguments);
  if (command == "prewarm" || command == "pin") return RunPrewarm(arguments);
  if (command == "jobs") return RunJobs(arguments);
  if (command == "pipelines") return RunPipelines(arguments);
  if (command == "list") return RunList(client, arguments);
  if (command == "purge") return RunPurge(client, arguments);
  if (command == "backup") return RunBackup(client, arguments);
  if (command == "explain") return RunExplain(client, arguments);
  if (command == "reverify") return RunReverify(client, arguments);
  if (command == "selftest") return RunSelfTest(client, arguments);
  return command == "verify" ? RunVerify(client, arguments) : RunStats(client, arguments);
}

int Main(std::vector<std::string> words) {
  const bool is_link = command::CompilerOfProgram(ProgramName()).has_value();
  if (is_link) words.insert(words.begin(), ProgramName());
  std::vector<std::string> compiler_command;
  if (const std::optional<size_t> at = FindCompilerWord(words)) {
    compiler_command.assign(words.begin() + *at, words.end());
    words.resize(*at);
  }
  PrepareStandardStreams();
  int error_status = kExitFailure;
  try {
    if (!compiler_command.empty()) {
      if (std::ranges::count(words, "explain") == 0) return RunLauncher(words, compiler_command);
      words.push_back(compiler_command.front());
    }
    const int status = RunCommand(words, std::move(compiler_command), error_status);
    if (FlushStandardOutput()) return status;
    PrintError("cannot write to standard output");
  } catch (const std::exception& error) {
    PrintError(error.what());
  }
  return error_status;
}

}  // namespace
}  // namespace shadercache::cli

#ifdef _WIN32
// cmd.exe leaves it to a program to expand *.frag, and this asks the C runtime to.
extern "C" {
int _dowildcard = -1;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
}

int wmain(int argc, wchar_t** argv) {  // NOLINT(readability-identifier-naming)
  std::vector<std::string> words(argc - 1);
  std::transform(argv + 1, argv + argc, words.begin(), shadercache::ToUtf8);
  return shadercache::cli::Main(words);
}
#else
int main(int argc, char** argv) { return shadercache::cli::Main({argv + 1, argv + argc}); }
#endif
