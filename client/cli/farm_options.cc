#include "client/cli/farm_options.h"

#include <ctime>
#include <regex>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/duration_units.h"
#include "client/cli/common_options.h"
#include "client/cli/key_options.h"
#include "client/cli/short_key.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

// A bare number could be days or seconds.
uint64_t ParseAge(const std::string& flag, const std::string& text) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"(\s*(\d{1,9}(?:\.\d{1,9})?)\s*([smhdw])\s*)")))
    throw CLI::ValidationError(flag, text + " is not an age such as 90s, 30m, 12h, 14d or 2w");
  const double seconds = std::stod(parts[1]) * SecondsByUnit().at(parts[2]);
  if (seconds < 1) throw CLI::ValidationError(flag, "it must be at least a second");
  return static_cast<uint64_t>(seconds);
}

CLI::Option* AddAge(CLI::App& command, const std::string& flag,
                    const std::function<void(uint64_t)>& set, const char* help) {
  return command
      .add_option_function<std::string>(
          flag, [flag, set](const std::string& text) { set(ParseAge(flag, text)); }, help)
      ->type_name("AGE");
}

void AddJobOptions(CLI::App& command, Arguments& arguments) {
  command
      .add_option("paths", arguments.paths,
                  "Shaders, folders of them, Fossilize archives and JSON manifests")
      ->type_name("PATH");
  command.add_flag("--detach", arguments.farm.detach,
                   "Return once the daemon has all that it needs");
  command
      .add_option("--application", arguments.pipelines.application,
                  "Whose the archives' pipelines are; by default each archive says")
      ->type_name("NAME");
  AddKeyOptions(command, arguments.settings.options, arguments.source);
  AddToolchainOption(command, arguments);
  AddRequestOptions(command, arguments.settings);
  AddCommonOptions(command, arguments);
}

}  // namespace

CLI::App* AddPrewarm(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("prewarm", "Have shaders and pipelines compiled before anybody asks");
  FarmArguments& farm = arguments.farm;
  AddJobOptions(command, arguments);
  command.add_option("--name", farm.name, "What `jobs` calls it; by default its paths")
      ->type_name("NAME");
  command.add_flag("--dry-run", farm.dry_run, "Only say how many would miss")->excludes("--detach");
  CLI::Option* from_cache =
      command
          .add_flag("--from-cache", farm.from_cache,
                    "Rebuild what engines use, for --toolchain, the hottest first")
          ->excludes("paths");
  command
      .add_flag("--only-pipelines", farm.only_pipelines,
                "Build the archives' pipelines, and optimise no shader")
      ->excludes(from_cache, "--dry-run");
  AddAge(
      command, "--used-within", [&farm](uint64_t age) { farm.used_within_seconds = age; },
      "How lately they must have asked; by default 14d")
      ->needs(from_cache);
  command.callback([&arguments] {
    if (!arguments.farm.from_cache && arguments.paths.empty())
      throw CLI::RequiredError("PATH..., or --from-cache,");
    if (arguments.farm.from_cache && arguments.settings.options != Options())
      throw CLI::ValidationError("--from-cache",
                                 "each shader keeps the options that it was asked for with");
  });
  return &command;
}

CLI::App* AddJobs(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("jobs", "List the daemon's pre-warming jobs, or show one");
  CLI::Option* job = command.add_option("job", arguments.farm.job, "Its number")
                         ->check(CLI::Range(uint64_t{1}, uint64_t{INT64_MAX}).description(""))
                         ->type_name("N");
  command.add_flag("--follow", arguments.farm.follow, "Show its progress until it ends")
      ->needs(job);
  command.add_flag("--cancel", arguments.farm.cancel, "Drop what it has left")
      ->needs(job)
      ->excludes("--follow");
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddPipelines(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("pipelines", "Show the native pipelines that are built, or export them");
  PipelineArguments& wanted = arguments.pipelines;
  command.add_option("--application", wanted.application, "Only this one's")->type_name("NAME");
  command.add_option("--target", wanted.target, "Only for this GPU and driver")->type_name("NAME");
  command.add_flag("--wait", arguments.wait, "Return when none is waiting");
  CLI::Option* file =
      command
          .add_option("--export", arguments.out, "Write them as the data of one VkPipelineCache")
          ->type_name("FILE");
  command.add_flag("--swapped", wanted.swapped, "Those for SHADERCACHE_SWAP=1")->needs(file);
  command.add_flag("--remove", wanted.remove, "Drop them all; playing records them again")
      ->needs("--application")
      ->excludes("--target", "--wait", "--export");
  AddCommonOptions(command, arguments);
  return &command;
}

CLI::App* AddList(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "list", "List the shaders, requests or pipelines that match all that is given");
  v1::ListRequest& request = arguments.list;
  const auto add = [&](const char* flag, std::string* field, const char* type, const char* help) {
    const auto set = [flag, field](const std::string& text) {
      // An unset variable in a script must not widen the list.
      if (text.empty()) throw CLI::ValidationError(flag, "it must not be empty");
      *field = ValidUtf8(text);
    };
    command.add_option_function<std::string>(flag, set, help)->type_name(type);
  };
  add("kind", request.mutable_kind(), "KIND",
      "shaders, requests or pipelines; by default what the filters imply");
  add("--name", request.mutable_text(), "TEXT",
      "Part of a name, or the start of a key or an input's digest");
  add("--project", request.mutable_project(), "NAME", "Asked for by this project");
  add("--application", request.mutable_application(), "NAME",
      "Asked for by this game, under the layer");
  add("--verdict", request.mutable_verdict(), "VERDICT",
      "verified, fallback, inconclusive, unsupported, skipped or refused");
  add("--proof", request.mutable_proof(), "STATE",
      "With this evidence, as compile --json names it");
  add("--smoke-test", request.mutable_smoke_test(), "STATE", "Likewise");
  add("--side-by-side", request.mutable_side_by_side(), "STATE", "Likewise");
  add("--compiler", request.mutable_compiler(), "NAME", "Made by a compiler whose name starts so");
  add("--pin", request.mutable_pin(), "NAME", "Held by this pin");
  add("--result", request.mutable_result(), "RESULT",
      "hit, miss or error; for pipelines built, failed or waiting");
  add("--cause", request.mutable_cause(), "CAUSE",
      "Misses with this cause, such as new_bytes or evicted");
  add("--traffic", request.mutable_traffic(), "KIND", "engine or farm");
  add("--target", request.mutable_target(), "NAME", "Pipelines for this GPU and driver");
  add("--sort", request.mutable_sort(), "BY", "time (the default), cost, size or name");
  const auto positive = CLI::Range(uint64_t{1}, uint64_t{INT64_MAX}).description("");
  command
      .add_option_function<uint64_t>(
          "--job", [&request](uint64_t job) { request.set_job(job); }, "The requests of this job")
      ->check(positive)
      ->type_name("N");
  command
      .add_option_function<uint64_t>(
          "--limit", [&request](uint64_t rows) { request.set_limit(rows); },
          "Only the first so many")
      ->check(positive)
      ->type_name("N");
  AddAge(
      command, "--since",
      [&request](uint64_t age) {
        request.set_since(std::max<int64_t>(std::time(nullptr) - static_cast<int64_t>(age), 0));
      },
      "Made or asked for within this time");
  command.add_flag_callback(
      "--faulty", [&request] { request.set_faulty(true); }, "Those on which the optimiser failed");
  command.add_flag_callback(
      "--reverse", [&request] { request.set_reverse(true); }, "In the opposite order");
  AddCommonOptions(command, arguments);
  command.add_flag("--csv", arguments.csv, "For a spreadsheet")->excludes("--json");
  return &command;
}

CLI::App* AddPin(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("pin", "Pre-warm a release's shaders, and keep them from eviction");
  FarmArguments& farm = arguments.farm;
  command.add_option("name", farm.pin, "The release's, within its project")->type_name("NAME");
  AddJobOptions(command, arguments);
  command.add_flag("--list", farm.list_pins, "List the pins")->excludes("name");
  command.add_flag("--remove", farm.unpin, "Let go of that pin")->needs("name")->excludes("paths");
  command.callback([&arguments] {
    const FarmArguments& given = arguments.farm;
    if (!given.list_pins && (given.pin.empty() || (!given.unpin && arguments.paths.empty())))
      throw CLI::RequiredError("NAME with PATH... or --remove, or else --list,");
  });
  return &command;
}

CLI::App* AddPurge(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("purge", "Remove the entries that match all that is given");
  v1::PurgeRequest& request = arguments.purge;
  CLI::App& filters = *command.add_option_group("Which");
  filters.require_option(1, 0);
  const auto add_keys = [&arguments](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (const std::optional<Digest> key = Digest::FromHex(text)) {
        arguments.purge.add_keys(key->bytes());
      } else if (text.size() >= kShortKeyDigits &&
                 std::ranges::all_of(text, absl::ascii_isxdigit)) {
        arguments.short_keys.push_back(text);
      } else {
        throw CLI::ValidationError(absl::StrCat(text, " is not a key: give at least its first ",
                                                kShortKeyDigits, " hex digits, as list does"));
      }
    }
  };
  filters.add_option_function<std::vector<std::string>>("keys,--key", add_keys, "Any of these")
      ->type_name("KEY");
  // An unset variable in a script must not widen a purge.
  const auto is_named = [](const std::string& name) {
    return name.empty() ? "it must not be empty" : "";
  };
  filters
      .add_option_function<std::string>(
          "--project",
          [&request](const std::string& name) { request.set_project(ValidUtf8(name)); },
          "Used by this project, and by no other")
      ->check(is_named)
      ->type_name("NAME");
  filters
      .add_flag_callback(
          "--no-project", [&request] { request.set_project(""); },
          "Used only by requests that named no project")
      ->excludes("--project");
  filters
      .add_option_function<std::string>(
          "--toolchain",
          [&request](const std::string& name) { request.set_toolchain(ValidUtf8(name)); },
          "Made by this one, by its name or fingerprint")
      ->check(is_named)
      ->type_name("NAME");
  filters
      .add_option_function<std::vector<std::string>>(
          "--verdict",
          [&request](const std::vector<std::string>& names) {
            request.mutable_verdicts()->Add(names.begin(), names.end());
          },
          "With any of these: verified, fallback, inconclusive, unsupported, skipped, refused")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(
                  {"verified", "fallback", "inconclusive", "unsupported", "skipped", "refused"})
                  .description(""))
      ->type_name("VERDICT,...");
  AddAge(
      filters, "--older-than", [&request](uint64_t age) { request.set_older_than_seconds(age); },
      "Made at least this long ago");
  filters.add_flag_callback("--all", [&request] { request.set_all(true); }, "Every shader");
  command.add_flag_callback("--force", [&request] { request.set_force(true); }, "Pinned ones too");
  command.add_flag_callback(
      "--dry-run", [&request] { request.set_dry_run(true); }, "Only say what would go");
  AddCommonOptions(command, arguments);
  return &command;
}

}  // namespace shadercache::cli
