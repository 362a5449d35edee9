#pragma once

#include <string>
#include <vector>

#include "client/cli/depfile.h"
#include "client/cli/input.h"
#include "client/rpc/admin_client.h"

namespace shadercache::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
/// `verify` could neither prove the shaders equal nor show a difference.
inline constexpr int kExitUndecided = 3;

/// The arguments that only `prewarm`, `jobs` and `pin` take.
struct FarmArguments {
  std::string name;
  std::string pin;
  uint64_t job = 0;
  uint64_t used_within_seconds = std::chrono::seconds(std::chrono::days(14)).count();
  bool from_cache = false;
  bool only_pipelines = false;
  bool dry_run = false;
  bool detach = false;
  bool follow = false;
  bool cancel = false;
  bool list_pins = false;
  bool unpin = false;
};

/// Which native pipelines are meant.
struct PipelineArguments {
  std::string application;
  std::string target;
  bool swapped = false;
  bool remove = false;
};

enum class WordFormat { kBinary, kNumbers, kInitializer };

/// The arguments that only `compile` takes.
struct OutputFormat {
  WordFormat words = WordFormat::kBinary;
  bool is_assembly = false;
  bool only_dependencies = false;
};

/// The command line, parsed. `--help` describes each part.
struct Arguments {
  std::string server;
  Credentials::Sources credential_sources;
  Credentials credentials;
  std::vector<std::string> paths;
  std::vector<std::string> roots;
  /// For `explain`: a compiler and its arguments.
  std::vector<std::string> compiler_command;
  std::string out;
  std::string check;
  RequestSettings settings;
  SourceSettings source;
  DepfileSettings depfile;
  OutputFormat format;
  FarmArguments farm;
  PipelineArguments pipelines;
  v1::PurgeRequest purge;
  /// More for `purge`, as `list` prints them.
  std::vector<std::string> short_keys;
  v1::ListRequest list;
  Deadline deadline = Deadline::max();
  bool json = false;
  bool csv = false;
  bool details = false;
  bool ignore_interface = false;
  bool wait = false;
  bool compress = false;
  bool fallback = false;
};

// Each returns the status to exit with.
int RunCompile(const Arguments& arguments);
int RunPack(const AdminClient& client, const Arguments& arguments);
int RunPackCheck(const AdminClient& client, const Arguments& arguments);
int RunPrewarm(const Arguments& arguments);
int RunJobs(const Arguments& arguments);
int RunPipelines(const Arguments& arguments);
int RunList(const AdminClient& client, const Arguments& arguments);
int RunListPins(const AdminClient& client, const Arguments& arguments);
int RunUnpin(const AdminClient& client, const Arguments& arguments);
int RunPurge(const AdminClient& client, const Arguments& arguments);
int RunVerify(const AdminClient& client, const Arguments& arguments);
int RunStats(const AdminClient& client, const Arguments& arguments);
int RunBackup(const AdminClient& client, const Arguments& arguments);
/// Unlike the other commands, `doctor` finds the daemon and loads the credentials itself.
int RunDoctor(const Arguments& arguments);
int RunExplain(const AdminClient& client, const Arguments& arguments);
int RunReverify(const AdminClient& client, const Arguments& arguments);
int RunSelfTest(const AdminClient& client, const Arguments& arguments);

/// One line, for `reverify` and `stats`.
std::string Summary(const v1::Reverification& progress);

}  // namespace shadercache::cli
