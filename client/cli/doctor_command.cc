#include <algorithm>
#include <csignal>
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

using enum Finding::Level;

// A daemon that has frozen must not do the same to its doctor.
constexpr std::chrono::seconds kPatience(30);

// Returns whether none is a problem.
bool Report(const Findings& findings, const std::string& server, bool json) {
  for (const Finding& finding : findings) {
    const char* const level =
        std::array{"ok", "warning", "problem"}.at(static_cast<size_t>(finding.level));
    if (json) {
      PrintJson({{"server", server},
                 {"level", level},
                 {"subject", finding.subject},
                 {"text", finding.text},
                 {"advice", finding.advice}});
      continue;
    }
    std::cout << absl::StrFormat("%-9s%-12s%s\n", level, finding.subject, Printable(finding.text));
    if (!finding.advice.empty())
      std::cout << absl::StrFormat("%21s%s\n", "", Printable(finding.advice));
  }
  std::cout << std::flush;
  return std::ranges::count(findings, kProblem, &Finding::level) == 0;
}

bool Examine(const std::string& server, const Credentials& credentials, Deadline::duration time,
             const Arguments& arguments) {
  if (!Report(CheckReachability(server, credentials), server, arguments.json)) return false;
  const AdminClient client(server, credentials,
                           {.deadline = Deadline::clock::now() + time, .patience = {}});
  return Report(CheckDaemon(client, arguments.settings), server, arguments.json);
}

}  // namespace

int RunDoctor(const Arguments& arguments) {
  // OpenSSL writes to a socket that the other end may have closed.
  std::signal(SIGPIPE, SIG_IGN);
  const auto give_up = [&](const char* subject, const absl::Status& status) {
    Report({{kProblem, subject, std::string(status.message())}}, arguments.server, arguments.json);
    return kExitFailure;
  };
  const absl::StatusOr<Credentials> credentials = Credentials::Load(arguments.credential_sources);
  if (!credentials.ok()) return give_up("access", credentials.status());
  const absl::StatusOr<std::string> servers =
      arguments.server.empty() ? EnsureLocalDaemon() : arguments.server;
  if (!servers.ok()) return give_up("daemon", servers.status());
  const std::vector<std::string> each = SplitAddresses(*servers);
  // A daemon must not be blamed for time that another has used up.
  const Deadline::duration time =
      arguments.deadline == Deadline::max()
          ? kPatience
          : (arguments.deadline - Deadline::clock::now()) / std::ssize(each);
  bool is_well = true;
  for (const std::string& server : each)
    is_well = Examine(server, *credentials, time, arguments) && is_well;
  return is_well ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
