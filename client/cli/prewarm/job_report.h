#pragma once

#include <deque>

#include "client/rpc/farm_client.h"

namespace shadercache::cli {

/// Shows on standard error how far a job is: on a terminal in one line that changes, and elsewhere
/// in a line every ten seconds.
class JobProgress {
 public:
  JobProgress();
  ~JobProgress() { Erase(); }

  void Show(const v1::Job& job);
  /// Must be called before anything else is printed.
  void Erase();

 private:
  using Clock = std::chrono::steady_clock;

  const bool on_terminal_;
  Clock::time_point shown_ = Clock::now();
  // The number of compiled and failed shaders, sampled over the last minute.
  std::deque<std::pair<Clock::time_point, uint64_t>> samples_;
};

/// "open", "running", "done" or "cancelled".
std::string StateOf(const v1::Job& job);

struct JobOutput {
  /// The command that shows a job.
  std::string CommandFor(const v1::Job& job) const;

  bool json = false;
  /// The job's daemon, if the user gave several. Each numbers its own jobs.
  std::string server;
};

/// Prints one line with the job's name and counts.
void PrintJobLine(const v1::Job& job, const JobOutput& output);

/// Prints the job's counts, verdicts and findings.
void PrintJobSummary(const v1::Job& job, const std::vector<v1::Finding>& findings,
                     const JobOutput& output);

}  // namespace shadercache::cli
