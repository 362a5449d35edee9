#include <iostream>
#include <thread>

#include <absl/strings/str_format.h>

#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/text.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<v1::Reverification> StartAndFollow(const AdminClient& client,
                                                  const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Reverification progress, client.Reverify());
  while (arguments.wait && progress.running()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    ASSIGN_OR_RETURN(const v1::Stats stats, client.Stats());
    progress = stats.reverification();
  }
  return progress;
}

}  // namespace

std::string Summary(const v1::Reverification& progress) {
  return absl::StrFormat("%s: %d verified, %d withdrawn, %d left open, %d failed",
                         progress.running() ? "running" : "done", progress.verified(),
                         progress.withdrawn(), progress.open(), progress.failed());
}

int RunReverify(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<v1::Reverification> progress = StartAndFollow(client, arguments);
  if (!progress.ok()) return Fail(progress.status());
  if (arguments.json) {
    PrintJson(ToJson(*progress));
  } else {
    std::cout << (arguments.wait
                      ? Summary(*progress)
                      : "running in the background; \"shadercache stats\" shows how far it is")
              << '\n';
  }
  return progress->failed() == 0 ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
