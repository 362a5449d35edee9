#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "client/cli/commands.h"
#include "client/cli/work_list.h"
#include "shadercache/shadercache.h"

namespace shadercache::cli {

/// All that `compile` prints: JSON lines, errors, a progress bar on a terminal, and the summary.
/// Thread-safe.
class CompileReporter {
 public:
  /// The arguments must outlive it.
  CompileReporter(const Arguments& arguments, const WorkList& work);

  void Served(const FileTask& task, const Input& input, const shc_result& shader);
  void Failed(const FileTask& task, const std::string& why);
  /// For lines that already name their file.
  void Failed(const FileTask& task, const std::vector<std::string>& lines);
  /// Reports the files that were left when the daemon became unreachable. They count as failed.
  void Skipped(std::span<const FileTask> tasks);
  /// Prints the summary, and returns whether every file was served.
  bool Finish();

 private:
  using Clock = std::chrono::steady_clock;

  void Print(const std::string& line);
  void DrawBar();
  void EraseBar();
  void PrintSummary() const;

  const Arguments& arguments_;
  const WorkList& work_;
  const bool on_terminal_;
  const Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  Clock::time_point bar_drawn_;
  size_t hits_ = 0;
  size_t misses_ = 0;
  size_t failures_ = 0;
  size_t run_through_vkd3d_ = 0;
  uint64_t bytes_in_ = 0;
  uint64_t bytes_out_ = 0;
  uint64_t blocks_ = 0;
  uint64_t blocks_covered_ = 0;
  std::map<v1::Verdict, size_t> verdicts_;
  std::map<v1::ProofOutcome, size_t> proofs_;
  std::map<v1::SmokeTest, size_t> smoke_tests_;
  std::map<std::string, size_t> side_by_side_runs_;
  std::set<BindingPoint> guarded_;
  // The summary's lines about single files, the most severe first.
  std::multimap<std::pair<int, std::string>, std::string> notes_;
};

}  // namespace shadercache::cli
