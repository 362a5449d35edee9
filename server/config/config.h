#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "server/access/grant.h"
#include "server/access/tls.h"
#include "server/common/log.h"
#include "server/fleet/fleet_settings.h"
#include "server/pipelines/target.h"

namespace shadercache {

/// The daemon's settings. `--help` describes each.
struct Config {
  enum class Task { kServe, kCheck, kIssueToken, kRestore };

  Task task = Task::kServe;
  /// For `kIssueToken`.
  Grant new_token;
  /// For `kRestore`.
  std::string backup;

  std::string file;
  std::string data;
  std::string listen = "127.0.0.1:7470";
  std::string http = "127.0.0.1:7471";
  std::vector<std::string> http_hosts;
  TlsFiles tls;
  std::string access;
  bool insecure = false;
  std::vector<std::string> hide;
  size_t workers = 1;
  size_t rpc_threads = 1;
  uint64_t max_size = uint64_t{10} << 30;
  uint64_t memory_tier = uint64_t{256} << 20;
  uint64_t max_driver_cache = 0;
  std::vector<std::string> toolchains;
  std::vector<std::string> compilers;
  std::vector<std::string> own_compilers;
  bool find_toolchain = false;
  std::string device;
  std::vector<Target> targets;
  double pipeline_lifetime = 30 * 24 * 3600;
  bool validation_layer = false;
  double time_limit = 10;
  double verify_time_limit = 30;
  uint64_t memory_limit = uint64_t{2} << 30;
  size_t max_queue = 8192;
  double retry_provisional_after = 30;
  double drain_timeout = 30;
  double idle_timeout = 0;
  size_t max_projects = 50;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
  std::optional<FleetSettings> fleet;
};

/// Reads the flags, the environment and the config file, in that order of precedence. For --help or
/// a usage error it prints the message, and returns the status to exit with.
std::variant<Config, int> ReadConfig(int argc, char** argv);

}  // namespace shadercache
