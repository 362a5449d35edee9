#include <algorithm>
#include <iostream>

#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/doctor/daemon_checks.h"
#include "client/cli/doctor/reachability.h"
#include "client/cli/local_daemon.h"
#include "client/cli/text.h"

namespace shadercache::cli {
namespace {

using enum Diagnosis::Level;

// The command must not hang on a daemon that has frozen.
constexpr std::chrono::seconds kTimeout(30);

// Prints the diagnoses, and returns whether none is a problem.
bool Report(const Diagnoses& diagnoses, const std::string& server, bool json) {
  for (const Diagnosis& diagnosis : diagnoses) {
    const char* const level =
        std::array{"ok", "warning", "problem"}.at(static_cast<size_t>(diagnosis.level));
    if (json) {
      PrintJson({{"server", server},
                 {"level", level},
                 {"subject", diagnosis.subject},
                 {"text", diagnosis.text},
                 {"advice", diagnosis.advice}});
      continue;
    }
    std::cout << absl::StrFormat("%-9s%-12s%s\n", level, diagnosis.subject,
                                 Printable(diagnosis.text));
    if (!diagnosis.advice.empty())
      std::cout << absl::StrFormat("%21s%s\n", "", Printable(diagnosis.advice));
  }
  std::cout << std::flush;
  return std::ranges::count(diagnoses, kProblem, &Diagnosis::level) == 0;
}

bool Examine(const std::string& server, const Credentials& credentials, Deadline::duration time,
             const Arguments& arguments) {
  if (!Report(CheckReachability(server, credentials), server, arguments.json)) return false;
  const AdminClient client(server, credentials,
                           {.deadline = Deadline::clock::now() + time, .retry_timeout = {}});
  return Report(CheckDaemon(client, arguments.settings), server, arguments.json);
}

}  // namespace

int RunDoctor(const Arguments& arguments) {
  const auto fail = [&](const char* subject, const absl::Status& status) {
    Report({{kProblem, subject, std::string(status.message())}}, arguments.server, arguments.json);
    return kExitFailure;
  };
  const absl::StatusOr<Credentials> credentials = Credentials::Load(arguments.credential_sources);
  if (!credentials.ok()) return fail("access", credentials.status());
  const absl::StatusOr<LocalDaemon> local =
      arguments.server.empty() ? EnsureLocalDaemon() : LocalDaemon();
  if (!local.ok()) return fail("daemon", local.status());
  const std::vector<std::string> each =
      SplitAddresses(arguments.server.empty() ? local->address : arguments.server);
  // Each daemon gets an equal share of the time, so that a slow one cannot fail the others.
  const Deadline::duration time =
      arguments.deadline == Deadline::max()
          ? kTimeout
          : (arguments.deadline - Deadline::clock::now()) / std::ssize(each);
  bool is_healthy = true;
  for (const std::string& server : each)
    is_healthy = Examine(server, *credentials, time, arguments) && is_healthy;
  return is_healthy ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
