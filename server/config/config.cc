#include "server/config/config.h"

#include <sched.h>

#include <algorithm>

#include <CLI/CLI.hpp>

#include "base/address.h"
#include "base/user_directories.h"
#include "server/config/environment.h"
#include "server/config/options.h"
#include "server/config/targets.h"

namespace shadercache {
namespace {

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Sets each option that no earlier source has set.
void Apply(CLI::App& app, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    CLI::Option* option = app.get_option_no_throw("--" + setting.name);
    if (option == nullptr || !option->get_configurable()) {
      throw CLI::ConfigError(setting.place + ": there is no setting named " + setting.name);
    }
    if (option->count() > 0 || setting.values.empty()) continue;
    try {
      option->add_result(setting.values)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ConfigError(setting.place + ": " + error.what());
    }
  }
}

// CLI11's own `needs` would run before the environment and the file are applied.
void CheckDependencies(const Config& config) {
  const auto require = [](bool is_met, const char* option, const char* what) {
    if (!is_met) throw CLI::ValidationError(option, std::string("it needs ") + what);
  };
  const TlsFiles& tls = config.tls;
  require(!config.data.empty(), "--data", "a folder");
  require(config.http != config.listen || PortOf(config.http) == 0, "--http", "a port of its own");
  require(tls.certificate.empty() || !tls.key.empty(), "--tls-cert", "--tls-key");
  require(tls.key.empty() || tls.is_on(), "--tls-key", "--tls-cert");
  require(tls.client_ca.empty() || (tls.is_on() && !config.access.empty()), "--tls-client-ca",
          "--tls-cert, and --access to list the certificates");
  require(config.task != Config::Task::kIssueToken || !config.access.empty(), "token",
          "--access, or a --config that sets it");
}

std::optional<FleetSettings> FleetOf(const std::string& s3, const std::string& valkey) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value == nullptr ? "" : value);
  };
  if (s3.empty() && !valkey.empty()) throw CLI::ValidationError("--valkey", "it needs --s3");
  if (s3.empty()) return std::nullopt;
  absl::StatusOr<BucketAddress> bucket = BucketAddress::Parse(s3, variable);
  if (!bucket.ok()) throw CLI::ValidationError("--s3", std::string(bucket.status().message()));
  FleetSettings fleet{*std::move(bucket)};
  if (!valkey.empty()) {
    fleet.valkey = {HostOf(valkey), PortOf(valkey), variable("SHADERCACHE_VALKEY_USER"),
                    variable("SHADERCACHE_VALKEY_PASSWORD")};
  }
  return fleet;
}

}  // namespace

std::variant<Config, int> ReadConfig(int argc, char** argv) {
  Config config{.data = UserCacheDirectory() / "daemon",
                .workers = UsableCores(),
                .rpc_threads = std::clamp<size_t>(UsableCores() / 8, 1, 8)};
  CLI::App app("Optimises shaders, checks them on the GPU and caches them.", "shadercached");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", SHADERCACHE_VERSION);
  app.add_option("--config", config.file, "TOML file of these options, without their dashes")
      ->type_name("FILE")
      ->check(CLI::ExistingFile.description(""));
  AddOptions(app, config);
  app.footer(
      "Each option has a variable too: SHADERCACHED_MAX_SIZE and so on. Flags win, and then "
      "those.");
  try {
    app.parse(argc, argv);
    Apply(app, ReadSettingsFromEnvironment());
    app.get_option("--config")->configurable(false);
    if (!config.file.empty()) {
      const absl::StatusOr<std::vector<Setting>> settings = ReadConfigFile(config.file);
      if (!settings.ok()) throw CLI::ConfigError(std::string(settings.status().message()));
      Apply(app, *settings);
      const absl::StatusOr<std::vector<Target>> targets = ReadTargets(config.file);
      if (!targets.ok()) throw CLI::ConfigError(std::string(targets.status().message()));
      config.targets = *targets;
    }
    CheckDependencies(config);
    config.fleet = FleetOf(app["--s3"]->as<std::string>(), app["--valkey"]->as<std::string>());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  // Another gRPC port suggests a second daemon, which needs another HTTP port too. A Unix socket
  // keeps other users out, and an HTTP port would let them in.
  if (app.count("--listen") > 0 && app.count("--http") == 0)
    config.http = SocketPathOf(config.listen) ? "none" : "127.0.0.1:0";
  return config;
}

}  // namespace shadercache
