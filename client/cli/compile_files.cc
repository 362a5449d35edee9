#include "client/cli/compile_files.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "client/cli/compile_reporter.h"
#include "client/cli/files.h"
#include "proto/size_limits.h"

namespace shadercache::cli {
namespace {

// Several batches are out at once, so that one slow shader leaves no worker idle.
constexpr size_t kLanes = 4;
constexpr size_t kBatchFiles = 128;
constexpr size_t kBatchBytes = 16 * kMiB;

// The slowest shaders are among the largest, and one that started last would keep a single worker
// busy long after the rest.
void PutLargestFirst(std::vector<FileJob>& jobs) {
  std::vector<std::pair<uintmax_t, FileJob>> sized;
  sized.reserve(jobs.size());
  for (FileJob& job : jobs) {
    std::error_code unreadable;
    const uintmax_t bytes = std::filesystem::file_size(job.input, unreadable);
    sized.emplace_back(bytes, std::move(job));
  }
  std::ranges::stable_sort(sized, std::greater(), [](const auto& each) { return each.first; });
  std::ranges::transform(sized, jobs.begin(), [](auto& each) { return std::move(each.second); });
}

// Takes batches off the list until none are left.
void RunLane(const Client& client, const RequestSettings& settings, const WorkList& work,
             std::atomic<size_t>& next, const Deliver& deliver, CompileReporter& reporter) {
  while (next < work.jobs.size()) {
    std::vector<const FileJob*> jobs;
    std::vector<ShaderSource> sources;
    for (size_t bytes = 0; jobs.size() < kBatchFiles && bytes < kBatchBytes;) {
      const size_t taken = next++;
      if (taken >= work.jobs.size()) break;
      const FileJob& job = work.jobs[taken];
      absl::StatusOr<std::string> input = job.problem.ok() ? ReadInput(job.input) : job.problem;
      if (!input.ok()) {
        reporter.Failed(job, input.status());
        continue;
      }
      bytes += input->size();
      jobs.push_back(&job);
      sources.push_back({job.input.string(), *std::move(input)});
    }
    client.Compile(sources, settings, [&](size_t i, const absl::StatusOr<ServedShader>& served) {
      const absl::Status status =
          served.ok() ? deliver(*jobs[i], sources[i].bytes, served->shader.artifact().data())
                      : served.status();
      status.ok() ? reporter.Served(*jobs[i], sources[i].bytes.size(), *served)
                  : reporter.Failed(*jobs[i], status);
    });
  }
}

}  // namespace

bool CompileFiles(const Client& client, const Arguments& arguments, WorkList work,
                  const Deliver& deliver) {
  PutLargestFirst(work.jobs);
  RequestSettings settings = arguments.settings;
  settings.include_reports = true;
  CompileReporter reporter(arguments, work);
  std::atomic<size_t> next = 0;
  {
    std::vector<std::jthread> lanes(std::min(kLanes, work.jobs.size() / kBatchFiles + 1));
    for (std::jthread& lane : lanes) {
      lane = std::jthread([&] { RunLane(client, settings, work, next, deliver, reporter); });
    }
  }
  return reporter.Finish();
}

}  // namespace shadercache::cli
