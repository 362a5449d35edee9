#include "server/config/options.h"

#include <sys/un.h>

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "base/address.h"
#include "base/choice_option.h"
#include "base/duration_units.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr double kYear = 365 * 24 * 3600;

// Each Check function returns an error message, or an empty string for a valid value.

std::string CheckHostAndPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  const bool valid = colon != std::string::npos && colon > 0 &&
                     address.find('/') == std::string::npos &&
                     absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX;
  return valid ? "" : address + " is not HOST:PORT";
}

std::string CheckListen(const std::string& address) {
  const std::optional<std::string> path = SocketPathOf(address);
  if (!path) return CheckHostAndPort(address);
  const bool fits = !path->empty() && path->size() < sizeof(sockaddr_un::sun_path);
  return fits ? "" : "a Unix socket's path must have 1 to 107 bytes";
}

// Turns "1.5 GiB" into its count of bytes.
std::string ToBytes(const std::string& size) {
  const size_t unit_start = std::min(size.find_first_not_of("0123456789. "), size.size());
  const std::string unit = absl::AsciiStrToLower(size.substr(unit_start));
  const size_t power = unit.empty() || unit == "b" ? 0 : std::string("kmgt").find(unit[0]) + 1;
  const std::string suffix = power == 0 ? unit : unit.substr(1);
  double amount = 0;
  const bool unit_is_known = suffix.empty() || suffix == "b" || (power > 0 && suffix == "ib");
  if (!unit_is_known || !absl::SimpleAtod(size.substr(0, unit_start), &amount)) {
    throw CLI::ValidationError(size + " is not a size such as 500MB or 1.5GiB");
  }
  return absl::StrFormat("%.0f", amount * std::pow(suffix == "ib" ? 1024 : 1000, power));
}

std::string CheckHostName(const std::string& name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (!name.empty() && std::ranges::all_of(name, is_allowed)) return "";
  return name + " is not a host name such as cache.example.com, with no scheme or port";
}

void AddServingOptions(CLI::App& app, Config& config) {
  const auto size = [&](const char* name, uint64_t& value, const char* shown, uint64_t least,
                        const char* help) {
    return app.add_option(name, value, help)
        ->transform(ToBytes)
        ->check(CLI::Range(least, uint64_t{1} << 60).description(""))
        ->type_name("SIZE")
        ->default_str(shown);
  };
  const auto seconds = [&](const char* name, double& value, double least, const char* help,
                           double most = kYear) {
    app.add_option(name, value, help)
        ->transform(CLI::AsNumberWithUnit(SecondsByUnit()).description(""))
        ->check(CLI::Range(least, most).description(""))
        ->check([](const std::string& text) {
          return std::isnan(std::stod(text)) ? "it must be a number" : "";
        })
        ->type_name("SECONDS");
  };
  app.add_option("--data", config.data, "Folder of the store")
      ->type_name("DIR")
      ->default_str("~/.cache/shadercache/daemon");
  app.add_option("--listen", config.listen, "For gRPC; port 0 picks a free one")
      ->type_name("HOST:PORT|unix:PATH")
      ->check(CheckListen);
  app.add_option("--http", config.http,
                 "For HTTP; if only --listen is given, a free port, or none beside a Unix socket")
      ->type_name("HOST:PORT|none")
      ->check([](const std::string& address) {
        return address == "none" ? "" : CheckHostAndPort(address);
      });
  app.add_option("--workers", config.workers, "Worker processes; by default one a core")
      ->default_str("")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--rpc-threads", config.rpc_threads,
                 "Threads that answer hits; by default one for eight cores")
      ->default_str("")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  size("--max-size", config.max_size, "10GiB", 64 << 10, "Cap on the store's files");
  size("--memory-tier", config.memory_tier, "256MiB", 0,
       "Memory for the most recently used entries");
  size("--max-driver-cache", config.max_driver_cache, "0", 0,
       "Let clients publish drivers' caches of up to this size each, at most 64MiB")
      ->check([](const std::string& bytes) {
        return std::stoull(bytes) > kMaxBlobBytes ? "it may be at most 64MiB" : "";
      });
  app.add_option(
         "--compiler", config.compilers,
         "A dxc, slangc, glslc or glslangValidator to run for the launcher; may be repeated")
      ->allow_extra_args(false)
      ->type_name("PATH")
      ->default_str("");
  // The launcher gives these to a per-user daemon, which must start even if one is broken.
  app.add_option("--own-compiler", config.own_compilers)->configurable(false)->group("");
  app.add_option("--toolchain", config.toolchains,
                 "Folder of spirv-opt and spirv-val, or linked for the built-in library; may be "
                 "repeated, and the first is the default")
      ->type_name("DIR")
      ->default_str("");
  app.add_flag("--find-toolchain", config.find_toolchain,
               "Add the newest toolchain and glslc in $VULKAN_SDK, on the PATH or from set-up, for "
               "shaders that are too new for the default");
  app.add_option("--device", config.device,
                 "Part of a Vulkan device's name; by default the best one")
      ->type_name("NAME|none");
  app.add_flag("--validation-layer", config.validation_layer,
               "Verify under the Khronos validation layer");
  seconds("--pipeline-lifetime", config.pipeline_lifetime, 1,
          "Drop a pipeline once its application has been played for this long without it",
          100 * kYear);
  seconds("--time-limit", config.time_limit, 0.01, "CPU time for one run of the optimiser");
  seconds("--verify-time-limit", config.verify_time_limit, 0.1,
          "CPU time for one step in the driver or the prover, and the longest wait for the GPU");
  size("--memory-limit", config.memory_limit, "2GiB", 16 << 20,
       "Memory for the optimiser, and for the driver");
  app.add_option("--max-queue", config.max_queue, "Jobs that may wait for a worker")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 24).description(""));
  seconds("--retry-provisional-after", config.retry_provisional_after, 0,
          "Quiet time before results that a limit shaped are tried again");
  seconds("--drain-timeout", config.drain_timeout, 0,
          "How long SIGTERM waits for calls in progress");
  seconds("--idle-timeout", config.idle_timeout, 0,
          "Exit after this long without work; 0 for never");
  app.add_option("--max-projects", config.max_projects, "Projects that metrics tell apart")
      ->type_name("N")
      ->check(CLI::Range(0, 1000).description(""));
  AddChoice(app, "--log-format", config.log_format, kLogFormatNames,
            "Of the log, on standard error");
  AddChoice(app, "--log-level", config.log_level, kLogLevelNames, "The least that is logged");
}

void AddAccessOptions(CLI::App& app, Config& config) {
  const auto file = [&](const char* name, std::string& path, const char* help) {
    app.add_option(name, path, help)->type_name("FILE")->check([](const std::string& text) {
      return text.empty() ? "it must not be empty" : "";
    });
  };
  file("--access", config.access,
       "The tokens and client certificates that may call; it is read again as it changes");
  file("--tls-cert", config.tls.certificate,
       "The daemon's certificate and its chain, for gRPC and HTTP");
  file("--tls-key", config.tls.key, "That certificate's key");
  file("--tls-client-ca", config.tls.client_ca, "The authorities that sign client certificates");
  app.add_flag("--insecure", config.insecure,
               "Listen beyond loopback even without TLS or --access");
  app.add_option("--http-host", config.http_hosts,
                 "One more host name that HTTP answers to without --access; may be repeated")
      ->type_name("NAME")
      ->delimiter(',')
      ->transform(
          [](const std::string& name) { return std::string(absl::StripAsciiWhitespace(name)); })
      ->check(CheckHostName)
      ->default_str("");
  app.add_option("--hide", config.hide,
                 "One more file or folder that workers must not open; may be repeated")
      ->type_name("PATH")
      ->default_str("");
}

void AddTasks(CLI::App& app, Config& config) {
  CLI::Option* const check =
      app.add_flag_callback(
             "--check-config", [&] { config.task = Config::Task::kCheck; },
             "Check the settings, their files, the toolchains and the device, and exit")
          ->configurable(false);
  app.require_subcommand(0, 1)->fallthrough();

  CLI::App& token = *app.add_subcommand("token", "Print a new token, and add its hash to --access");
  token.excludes(check)->callback([&] { config.task = Config::Task::kIssueToken; });
  token.add_option("name", config.new_token.name, "Whose it is, for the log")
      ->required()
      ->type_name("NAME");
  const auto set_roles = [&](const std::vector<std::string>& roles) {
    for (const std::string& role : roles)
      config.new_token.roles.set(std::ranges::find(kRoleNames, role) - kRoleNames.begin());
  };
  token
      .add_option_function<std::vector<std::string>>("--role", set_roles,
                                                     "What it allows; may be repeated")
      ->required()
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector<std::string>(kRoleNames.begin(), kRoleNames.end()))
                  .description(""))
      ->type_name("{read,compile,publish,admin}");
  token
      .add_option("--project", config.new_token.projects,
                  "Limit it to this project; may be repeated")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAME")
      ->default_str("");

  CLI::App& restore = *app.add_subcommand("restore", "Make the store at --data of a backup");
  restore.excludes(check)->callback([&] { config.task = Config::Task::kRestore; });
  restore.add_option("backup", config.backup, "The folder that \"shadercache backup\" wrote")
      ->required()
      ->type_name("DIR");
}

}  // namespace

void AddOptions(CLI::App& app, Config& config) {
  AddServingOptions(app, config);
  AddAccessOptions(app, config);
  app.add_option("--s3", "A tier shared with other daemons; the AWS_* variables give the rest")
      ->type_name("s3://BUCKET/PREFIX");
  app.add_option("--valkey", "Valkey or Redis, through which those daemons share work")
      ->type_name("HOST:PORT")
      ->check(CheckHostAndPort);
  AddTasks(app, config);
}

}  // namespace shadercache
