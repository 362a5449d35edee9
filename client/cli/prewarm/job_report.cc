#include "client/cli/prewarm/job_report.h"

#include <algorithm>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "client/cli/standard_streams.h"
#include "client/cli/text.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxFindingsShown = 20;

std::string FormatSeconds(double seconds) {
  return absl::FormatDuration(absl::Seconds(static_cast<int64_t>(std::ceil(seconds))));
}

nlohmann::ordered_json JsonOf(const v1::Job& job, const JobOutput& output) {
  nlohmann::ordered_json line = {{"job", job.number()},
                                 {"name", job.spec().name()},
                                 {"project", job.spec().project()},
                                 {"toolchain", job.spec().toolchain()}};
  if (!job.spec().pin().empty()) line["pin"] = job.spec().pin();
  if (!output.server.empty()) line["server"] = output.server;
  line.update(ToJson(job));
  for (const char* inner : {"number", "spec", "tally", "waiting_bytes", "findings"})
    line.erase(inner);
  line["state"] = StateOf(job);
  return line;
}

std::string Counts(const v1::Job& job) {
  const bool is_dry = job.spec().dry_run();
  std::string text =
      absl::StrCat(job.cached(), " cached, ", is_dry ? job.left_undone() : job.compiled(),
                   is_dry ? " would miss, " : " compiled, ", job.failed(), " failed");
  if (job.waiting() > 0) absl::StrAppend(&text, ", ", job.waiting(), " waiting");
  if (job.left_undone() > 0 && !is_dry)
    absl::StrAppend(&text, ", ", job.left_undone(), " left undone");
  if (job.pipelines_built() + job.pipelines_failed() + job.pipelines_waiting() > 0)
    absl::StrAppend(&text, "; pipelines: ", job.pipelines_built(), " built, ",
                    job.pipelines_failed(), " failed");
  if (job.pipelines_waiting() > 0)
    absl::StrAppend(&text, ", ", job.pipelines_waiting(), " waiting");
  return text;
}

}  // namespace

JobProgress::JobProgress() : on_terminal_(ErrorsGoToTerminal()) {}

void JobProgress::Show(const v1::Job& job) {
  const Clock::time_point now = Clock::now();
  // Cached shaders are left out of the rate, since they take no time.
  const uint64_t worked = job.compiled() + job.failed();
  samples_.emplace_back(now, worked);
  while (now - samples_.front().first > 1min) samples_.pop_front();
  if (now - shown_ < (on_terminal_ ? 200ms : 10s)) return;
  shown_ = now;
  const bool is_open = job.state() == v1::JOB_STATE_OPEN;
  std::string line = absl::StrCat("job ", job.number(), ": ", job.shaders() - job.waiting(), " of ",
                                  job.shaders(), is_open ? " so far" : "");
  if (const auto& [then, before] = samples_.front(); worked > before && job.waiting() > 0) {
    const double rate = (worked - before) / std::chrono::duration<double>(now - then).count();
    absl::StrAppendFormat(&line, ", %.1f a second, %s%s left", rate, is_open ? "at least " : "",
                          FormatSeconds(job.waiting() / rate));
  }
  if (job.failed() > 0) absl::StrAppend(&line, ", ", job.failed(), " failed");
  if (job.pipelines_waiting() > 0)
    absl::StrAppend(&line, "; ", job.pipelines_waiting(), " pipelines to build");
  std::cerr << (on_terminal_ ? "\r" + line + "\033[K" : line + "\n");
}

void JobProgress::Erase() {
  if (on_terminal_) std::cerr << "\r\033[K";
}

std::string StateOf(const v1::Job& job) {
  const std::string& name = v1::JobState_Name(job.state());
  return absl::AsciiStrToLower(name.substr(name.rfind('_') + 1));
}

std::string JobOutput::CommandFor(const v1::Job& job) const {
  return absl::StrCat("shadercache ", server.empty() ? "" : "--server " + server + " ", "jobs ",
                      job.number());
}

void PrintJobLine(const v1::Job& job, const JobOutput& output) {
  if (output.json) return PrintJson(JsonOf(job, output));
  const std::string& project = job.spec().project();
  std::cout << Printable(absl::StrFormat("%4d  %-9s  %s  %s%s: %s", job.number(), StateOf(job),
                                         Date(job.started_at()), job.spec().name(),
                                         project.empty() ? "" : " (" + project + ")", Counts(job)))
            << '\n';
}

void PrintJobSummary(const v1::Job& job, const std::vector<v1::Finding>& findings,
                     const JobOutput& output) {
  if (output.json) {
    for (const v1::Finding& finding : findings) {
      if (!finding.target().empty()) {
        PrintJson({{"pipeline", finding.name()},
                   {"target", finding.target()},
                   {"error", finding.message()}});
        continue;
      }
      PrintJson(finding.failed() ? nlohmann::ordered_json{{"input", finding.name()},
                                                          {"error", finding.message()}}
                                 : nlohmann::ordered_json{{"input", finding.name()},
                                                          {"verdict", "fallback"},
                                                          {"reason", finding.message()}});
    }
    return PrintJson(JsonOf(job, output));
  }
  const std::string lead =
      job.spec().dry_run()
          ? "a dry run"
          : absl::StrCat("job ", job.number(),
                         output.server.empty() ? "" : " on " + Printable(output.server), " is ",
                         StateOf(job));
  std::cout << absl::StrFormat(
      "%s: %s in %s: %s\n", lead, Counted(job.shaders(), "shader", "shaders"),
      FormatSeconds(std::max<int64_t>(job.changed_at() - job.started_at(), 1)), Counts(job));
  if (!job.verdicts().empty()) std::cout << "  verdicts  " << ListCounts(job.verdicts()) << '\n';
  std::vector<v1::Finding> sorted = findings;
  std::ranges::sort(sorted, {},
                    [](const v1::Finding& each) { return std::pair(!each.failed(), each.name()); });
  sorted.resize(std::min(sorted.size(), kMaxFindingsShown));
  for (const v1::Finding& finding : sorted) {
    const std::string first_line = finding.message().substr(0, finding.message().find('\n'));
    std::cout << "  "
              << Printable(absl::StrCat(finding.name(),
                                        finding.target().empty() ? "" : " on " + finding.target(),
                                        finding.failed() ? ": " : ": fallback: ", first_line))
              << '\n';
  }
  if (findings.size() > sorted.size()) {
    std::cout << "  and more; \"" << output.CommandFor(job) << " --json\" lists them\n";
  }
}

}  // namespace shadercache::cli
