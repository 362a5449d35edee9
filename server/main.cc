// shadercached: the daemon.

#include <sys/stat.h>

#include <filesystem>
#include <iostream>

#include "base/status_macros.h"
#include "server/access/access_file.h"
#include "server/cache/entry_cache.h"
#include "server/config/exposure.h"
#include "server/daemon.h"
#include "server/state/backup.h"

namespace shadercache {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

absl::Status CheckSettings(const Config& config) {
  RETURN_IF_ERROR(CheckTls(config.tls));
  if (!config.access.empty()) RETURN_IF_ERROR(CheckAccessFile(config.access));
  return CheckExposure(config);
}

// Each task gives a line to print, but for serving.
absl::StatusOr<std::string> Run(const Config& config) {
  switch (config.task) {
    case Config::Task::kServe:
      RETURN_IF_ERROR(Serve(config));
      return "";
    case Config::Task::kCheck:
      return CheckConfig(config);
    case Config::Task::kIssueToken:
      if (std::error_code error; !std::filesystem::exists(config.access, error))
        std::cerr << "shadercached: creating " << config.access << "\n";
      return IssueToken(config.access, config.new_token);
    case Config::Task::kRestore:
      ASSIGN_OR_RETURN(const Restored restored,
                       Restore(config.backup,
                               {.directory = config.data, .blob_of_metadata = BlobOfMetadataRow}));
      if (!restored.kept_journal) {
        std::cerr << "shadercached: warning: " << config.data
                  << " had no journal, so what was withdrawn, purged or pinned after the backup is "
                     "forgotten\n";
      }
      return absl::StrCat("restored ", restored.entries,
                          restored.entries == 1 ? " entry into " : " entries into ", config.data);
  }
  return absl::InternalError("there is no such task");
}

int Fail(const Config& config, const absl::Status& status, int exit_status) {
  if (config.log_format == LogFormat::kJson && config.task == Config::Task::kServe) {
    Log(LogLevel::kError, "cannot serve", {{"error", status.message()}});
  } else {
    std::cerr << "shadercached: " << status.message() << '\n';
  }
  return exit_status;
}

int Main(const Config& config) {
  SetUpLog(config.log_format, config.log_level);
  // The store and a Unix socket are their owner's alone. An access file holds only hashes, and root
  // may be making it for another user's daemon.
  if (config.task != Config::Task::kIssueToken) umask(0077);
  if (config.task == Config::Task::kServe || config.task == Config::Task::kCheck) {
    const absl::Status checked = CheckSettings(config);
    if (!checked.ok()) return Fail(config, checked, kExitUsage);
  }
  const absl::StatusOr<std::string> line = Run(config);
  if (!line.ok()) return Fail(config, line.status(), kExitFailure);
  if (line->empty() || std::cout << *line << '\n' << std::flush) return 0;
  return Fail(config, absl::UnavailableError("cannot write to standard output"), kExitFailure);
}

}  // namespace
}  // namespace shadercache

int main(int argc, char** argv) {
  const auto config = shadercache::ReadConfig(argc, argv);
  if (const int* exit_status = std::get_if<int>(&config)) return *exit_status;
  return shadercache::Main(*std::get_if<shadercache::Config>(&config));
}
