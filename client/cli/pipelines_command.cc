// `pipelines`.

#include <iostream>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/files.h"
#include "client/cli/text.h"
#include "client/rpc/farm_client.h"
#include "proto/json.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

using Rows = std::vector<v1::PipelineProgress>;

constexpr std::chrono::milliseconds kLongestProgressPoll(250);
constexpr int kMaxFailuresShown = 10;

// Nothing here can be waited for where this daemon has no target.
bool IsBuiltHere(const v1::PipelineProgress& row) {
  return !row.target().empty() && !row.elsewhere();
}

absl::StatusOr<Rows> AskForRows(FarmClient& client, const Arguments& arguments) {
  const PipelineArguments& wanted = arguments.pipelines;
  v1::GetPipelineProgressRequest request;
  request.set_application(ValidUtf8(wanted.application));
  request.set_checks_drivers(arguments.wait);
  for (std::chrono::milliseconds pause(5);; pause = std::min(pause * 5 / 4, kLongestProgressPoll)) {
    const absl::StatusOr<v1::GetPipelineProgressResponse> response =
        client.PipelineProgress(request);
    if (absl::IsDeadlineExceeded(response.status()) && arguments.wait && !request.checks_drivers())
      return absl::DeadlineExceededError("the time is up, and the pipelines are still being built");
    RETURN_IF_ERROR(response.status());
    if (response->progress().empty() && !wanted.application.empty())
      return absl::NotFoundError("no pipeline has been recorded for " + wanted.application);
    Rows rows;
    std::ranges::copy_if(response->progress(), std::back_inserter(rows),
                         [&](const v1::PipelineProgress& row) {
                           return wanted.target.empty() || row.target() == wanted.target;
                         });
    if (rows.empty() && !response->progress().empty())
      return absl::NotFoundError("there is no target named " + wanted.target);
    if (!arguments.wait || std::ranges::none_of(rows, [](const auto& row) {
          return IsBuiltHere(row) && row.waiting() > 0;
        }))
      return rows;
    request.set_checks_drivers(false);
    std::this_thread::sleep_for(pause);
  }
}

void PrintTarget(const v1::PipelineProgress& row) {
  const auto print = [](const std::string& line) { std::cout << Printable(line) << '\n'; };
  if (row.target().empty())
    return print(absl::StrCat("  ", row.waiting(), " recorded, and this daemon has no target"));
  print(absl::StrFormat("  %-12s %d built, %d failed, %d waiting, %s  %s%s", row.target(),
                        row.built(), row.failed(), row.waiting(), ByteCount(row.bytes()),
                        row.device(), row.elsewhere() ? " (not a driver of this daemon)" : ""));
  if (!row.error().empty()) print("    the target cannot be used: " + row.error());
  for (int i = 0; i < std::min(row.failures_size(), kMaxFailuresShown); ++i)
    print(absl::StrCat("    ", row.failures(i).pipeline(), ": ", row.failures(i).message()));
  if (row.failures_size() > kMaxFailuresShown) print("    and more; --json lists the first 100");
}

void PrintApplications(const Rows& rows) {
  if (rows.empty()) std::cout << "no pipeline has been recorded\n";
  for (const std::string* last = nullptr; const v1::PipelineProgress& row : rows) {
    if (last == nullptr || *last != row.application()) {
      std::cout << Printable(row.application()) << '\n';
      for (const auto& [cause, count] : std::map(row.unrecorded().begin(), row.unrecorded().end()))
        std::cout << "  " << count << " not recorded: " << Printable(cause) << '\n';
    }
    last = &row.application();
    PrintTarget(row);
  }
}

absl::Status ExportCache(FarmClient& client, const Arguments& arguments, Rows rows) {
  std::erase_if(rows, std::not_fn(IsBuiltHere));
  if (rows.empty()) return absl::NotFoundError("this daemon has built no such pipelines");
  if (rows.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("a cache is for one application and one target; choose with --application and "
                     "--target among ",
                     absl::StrJoin(rows, ", ", [](std::string* out, const auto& row) {
                       absl::StrAppend(out, row.application(), " on ", row.target());
                     })));
  }
  v1::ExportPipelinesRequest request;
  request.set_application(rows[0].application());
  request.set_target(rows[0].target());
  request.set_swapped(arguments.pipelines.swapped);
  ASSIGN_OR_RETURN(const std::string data, client.ExportPipelines(request));
  if (rows[0].waiting() > 0)
    PrintError(absl::StrCat("it lacks ", Counted(rows[0].waiting(), "pipeline", "pipelines"),
                            " that --wait would wait for"));
  return WriteAtomically(arguments.out, data);
}

}  // namespace

int RunPipelines(const Arguments& arguments) {
  FarmClient client(
      arguments.server, arguments.credentials, arguments.deadline,
      [](const absl::Status& why) { PrintError(absl::StrCat(why.message(), "; waiting for it")); });
  if (arguments.pipelines.remove) {
    const absl::Status removed = client.RemovePipelines(ValidUtf8(arguments.pipelines.application));
    return removed.ok() ? 0 : Fail(removed);
  }
  const absl::StatusOr<Rows> rows = AskForRows(client, arguments);
  if (!rows.ok()) return Fail(rows.status());
  if (const absl::Status exported =
          arguments.out.empty() ? absl::OkStatus() : ExportCache(client, arguments, *rows);
      !exported.ok())
    return Fail(exported);
  if (!arguments.json) PrintApplications(*rows);
  for (const v1::PipelineProgress& row : arguments.json ? *rows : Rows()) PrintJson(ToJson(row));
  return 0;
}

}  // namespace shadercache::cli
