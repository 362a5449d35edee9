// `prewarm`, `jobs`, and `pin` where it makes a pin.

#include <iostream>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/prewarm/job_feed.h"
#include "client/cli/prewarm/job_report.h"
#include "client/cli/text.h"
#include "client/rpc/retry.h"
#include "client/rpc/server_list.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

constexpr std::chrono::milliseconds kLongestPoll(250);

// Finds the job of an interrupted run. The job's tally then tells whether the files are the same.
std::string ResumeToken(const Arguments& arguments) {
  std::error_code no_current_folder;
  const Options options = Canonical(arguments.settings.options).value_or(Options());
  return Digest::Of(absl::StrCat(HostName(), "\n",
                                 std::filesystem::current_path(no_current_folder).string(), "\n",
                                 absl::StrJoin(arguments.paths, "\n"), "\n", Encode(options)))
      .bytes();
}

v1::JobSpec SpecOf(const Arguments& arguments) {
  const FarmArguments& farm = arguments.farm;
  v1::JobSpec spec;
  const std::string subject =
      farm.from_cache ? "from the cache" : absl::StrJoin(arguments.paths, " ");
  spec.set_name(ShortName(!farm.name.empty()  ? farm.name
                          : !farm.pin.empty() ? "pin " + farm.pin
                                              : subject));
  spec.set_project(ValidUtf8(arguments.settings.project));
  spec.set_toolchain(ValidUtf8(arguments.settings.toolchain));
  spec.set_verify(arguments.settings.verify);
  spec.set_pin(ValidUtf8(farm.pin));
  spec.set_dry_run(farm.dry_run);
  if (farm.from_cache)
    spec.mutable_from_cache()->set_asked_within_seconds(farm.used_within_seconds);
  spec.set_resume_token(ResumeToken(arguments));
  return spec;
}

class JobCommand {
 public:
  JobCommand(const Arguments& arguments, const std::string& server)
      : arguments_(arguments),
        client_(server, arguments.credentials, arguments.deadline, [this](const absl::Status& why) {
          PrintWarning(absl::StrCat(why.message(), "; waiting for it"));
        }) {}

  absl::StatusOr<int> Prewarm(const std::vector<ManifestEntry>& entries) {
    ASSIGN_OR_RETURN(const v1::Job job, Submit(entries));
    if (!arguments_.farm.detach || job.state() != v1::JOB_STATE_RUNNING)
      return FollowAndReport(job);
    progress_.Erase();
    if (arguments_.json) {
      PrintJobLine(job, output_);
    } else {
      std::cout << absl::StrCat("job ", job.number(), " goes on with ", job.waiting(), " of ",
                                job.shaders(), " shaders; follow it with \"",
                                output_.CommandFor(job), " --follow\"\n");
    }
    return 0;
  }

  absl::StatusOr<int> Jobs() {
    const FarmArguments& farm = arguments_.farm;
    if (farm.job == 0) {
      ASSIGN_OR_RETURN(const v1::ListJobsResponse listed, client_.List());
      for (const v1::Job& job : listed.jobs()) PrintJobLine(job, output_);
      if (listed.jobs().empty() && !arguments_.json) std::cout << "there are no jobs\n";
      return 0;
    }
    ASSIGN_OR_RETURN(const v1::Job job,
                     farm.cancel ? client_.Cancel(farm.job) : client_.Get(farm.job));
    if (farm.follow) return FollowAndReport(job);
    RETURN_IF_ERROR(Report(job));
    return 0;
  }

 private:
  void PrintWarning(const std::string& message) {
    progress_.Erase();
    PrintError(message);
  }

  absl::StatusOr<v1::Job> Submit(const std::vector<ManifestEntry>& entries) {
    const v1::JobSpec spec = SpecOf(arguments_);
    const FeedOptions options{arguments_.pipelines.application, arguments_.farm.only_pipelines,
                              [&](const v1::Job& job) { progress_.Show(job); },
                              [&](const std::string& text) { PrintWarning(text); }};
    ASSIGN_OR_RETURN(v1::Job first, client_.Start(spec, /*afresh=*/false));
    if (spec.has_from_cache()) return first;
    if (first.shaders() > 0) PrintWarning(absl::StrCat("resuming job ", first.number()));
    absl::StatusOr<v1::Job> fed = FeedJob(client_, first, entries, options);
    if (!absl::IsAborted(fed.status())) return fed;
    PrintWarning(absl::StrCat("the files have changed since job ", first.number(),
                              " started; starting another"));
    // An open job can never be completed now. A sealed one is kept, since it may still be wanted.
    if (first.state() == v1::JOB_STATE_OPEN && first.shaders() > 0)
      RETURN_IF_ERROR(client_.Cancel(first.number()).status());
    ASSIGN_OR_RETURN(const v1::Job second, client_.Start(spec, /*afresh=*/true));
    return FeedJob(client_, second, entries, options);
  }

  absl::StatusOr<int> FollowAndReport(v1::Job job) {
    for (std::chrono::milliseconds pause(5);
         job.state() == v1::JOB_STATE_OPEN || job.state() == v1::JOB_STATE_RUNNING;
         pause = std::min(pause * 5 / 4, kLongestPoll)) {
      progress_.Show(job);
      std::this_thread::sleep_for(pause);
      absl::StatusOr<v1::Job> later = client_.Get(job.number());
      if (absl::IsDeadlineExceeded(later.status()))
        return absl::DeadlineExceededError(
            absl::StrCat("the time is up, and job ", job.number(), " goes on"));
      ASSIGN_OR_RETURN(job, std::move(later));
    }
    RETURN_IF_ERROR(Report(job));
    return job.state() == v1::JOB_STATE_DONE && job.failed() == 0 ? 0 : kExitFailure;
  }

  absl::Status Report(const v1::Job& job) {
    ASSIGN_OR_RETURN(const std::vector<v1::Finding> findings, client_.Findings(job.number()));
    progress_.Erase();
    PrintJobSummary(job, findings, output_);
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  JobProgress progress_;
  FarmClient client_;
  const JobOutput output_{arguments_.json,
                          client_.address() == arguments_.server ? "" : client_.address()};
};

int ExitStatusOf(const absl::StatusOr<int>& outcome) {
  return outcome.ok() ? *outcome : Fail(outcome.status());
}

}  // namespace

int RunPrewarm(const Arguments& arguments) {
  const auto entries =
      ReadManifests(arguments.paths, {arguments.settings.options, arguments.source});
  if (!entries.ok()) return Fail(entries.status());
  const absl::StatusOr<int> outcome = JobCommand(arguments, arguments.server).Prewarm(*entries);
  return ExitStatusOf(outcome);
}

int RunJobs(const Arguments& arguments) {
  const std::vector<std::string> servers = SplitAddresses(arguments.server);
  if (servers.size() > 1 && arguments.farm.job != 0) {
    PrintError("each daemon numbers its own jobs; name one with --server");
    return kExitUsage;
  }
  int status = 0;
  size_t left = servers.size();
  for (const std::string& server : servers) {
    if (servers.size() > 1 && !arguments.json)
      std::cout << Printable(server) << ":\n" << std::flush;
    // Each daemon gets an equal share of the time, so that one that is down cannot fail the others.
    Arguments share = arguments;
    share.deadline = SplitDeadline(arguments.deadline, left--);
    const absl::StatusOr<int> outcome = JobCommand(share, server).Jobs();
    status = std::max(status, ExitStatusOf(outcome));
  }
  return status;
}

}  // namespace shadercache::cli
