#include "client/cli/compile_files.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>

#include "client/cli/compile_cost.h"
#include "client/cli/compile_reporter.h"
#include "client/cli/profile.h"
#include "client/cli/text.h"
#include "proto/size_limits.h"

namespace shadercache::cli {
namespace {

// Several batches are out at once, so that one slow shader leaves no worker idle.
constexpr size_t kLanes = 4;
constexpr size_t kBatchFiles = 128;
// The misses of a batch that one message cannot hold would wait for all of those that it can.
constexpr size_t kBatchBytes = kMessageBudgetBytes - 128 * 1024;

// The slowest shaders are among the largest, and one that started last would keep a single worker
// busy long after the rest. Returns the size of all.
uintmax_t PutLargestFirst(std::vector<FileJob>& jobs) {
  uintmax_t total = 0;
  std::vector<std::pair<uintmax_t, FileJob>> sized;
  sized.reserve(jobs.size());
  for (FileJob& job : jobs) {
    std::error_code unreadable;
    const uintmax_t bytes = std::filesystem::file_size(job.input, unreadable);
    sized.emplace_back(bytes, std::move(job));
    total += unreadable ? 0 : bytes;
  }
  std::ranges::stable_sort(sized, std::greater(), [](const auto& each) { return each.first; });
  std::ranges::transform(sized, jobs.begin(), [](auto& each) { return std::move(each.second); });
  return total;
}

// All that the lanes share.
struct Run {
  const shc::Client& client;
  const shc::Profile& profile;
  const Arguments& arguments;
  const WorkList& work;
  const Deliver& deliver;
  CompileReporter& reporter;
  std::atomic<size_t> next = 0;
  std::atomic<bool> daemon_is_away = false;
};

struct File {
  const FileJob* job;
  Input input;
  shc_digest digest;
  uint64_t cost;
};

uint32_t MillisUntil(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
  return std::clamp<int64_t>(left.count(), 1, SHC_FOREVER);
}

std::vector<File> ReadBatch(Run& run) {
  std::vector<File> files;
  for (size_t bytes = 0; files.size() < kBatchFiles && bytes < kBatchBytes;) {
    const size_t taken = run.next++;
    if (taken >= run.work.jobs.size()) break;
    const FileJob& job = run.work.jobs[taken];
    absl::StatusOr<Input> input =
        job.problem.ok() ? Input::Read(job.input, run.arguments.source) : job.problem;
    if (!input.ok()) {
      run.reporter.Failed(job, std::string(input.status().message()));
      continue;
    }
    File& file = files.emplace_back(File{&job, *std::move(input)});
    shc_digest_of(file.input.bytes().data(), file.input.bytes().size(), &file.digest);
    file.cost = EstimateCompileCost(file.input.bytes());
    bytes += file.input.bytes().size();
  }
  // Now that they are read, there is more to go by than their sizes.
  std::ranges::stable_sort(files, std::greater(), &File::cost);
  return files;
}

// One shader can be unavailable too, if its workers keep being killed.
bool DaemonIsAway(const Arguments& arguments) {
  const Deadline soon = Deadline::clock::now() + Limit().patience;
  const AdminClient client(arguments.server, arguments.credentials,
                           {.deadline = std::min(arguments.deadline, soon), .patience = {}});
  const absl::Status status = client.Identify().status();
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
}

// Takes batches off the list until none are left, or until each would only wait for the daemon
// anew.
void RunLane(Run& run) {
  const auto goes_on = [&] { return run.next < run.work.jobs.size() && !run.daemon_is_away; };
  while (goes_on()) {
    const std::vector<File> files = ReadBatch(run);
    std::vector<shc_request> requests;
    for (const File& file : files) {
      requests.push_back(shc::Request(file.input.bytes().data(), file.input.bytes().size(),
                                      file.job->input.c_str()));
      requests.back().digest = &file.digest;
    }
    bool unavailable = false;
    const auto take = [&](size_t i, const shc::Result& result) {
      unavailable = unavailable || result->status == SHC_UNAVAILABLE;
      const FileJob& job = *files[i].job;
      const Input& input = files[i].input;
      if (result->status != SHC_OK) return run.reporter.Failed(job, input.Locate(result->message));
      const absl::Status delivered =
          run.deliver({job, input, std::bit_cast<Digest>(files[i].digest), shc::Bytes(result),
                       result->smoke_test != SHC_SMOKE_TEST_UNKNOWN});
      delivered.ok() ? run.reporter.Served(job, input, *result)
                     : run.reporter.Failed(job, std::string(delivered.message()));
    };
    run.client.GetMany(run.profile, requests, MillisUntil(run.arguments.deadline), take);
    if (unavailable && goes_on() && DaemonIsAway(run.arguments)) run.daemon_is_away = true;
  }
}

}  // namespace

std::vector<std::string> Delivery::Dependencies() const {
  std::vector<std::string> paths = input.paths();
  if (!job.shadowed.empty()) paths.push_back(job.shadowed);
  return paths;
}

bool Delivery::WasReadFrom(const std::filesystem::path& file) const {
  return std::ranges::any_of(input.paths(), [&](const std::string& path) {
    std::error_code absent;
    return std::filesystem::equivalent(path, file, absent);
  });
}

bool CompileFiles(const Arguments& arguments, const std::filesystem::path& out,
                  const Deliver& deliver) {
  auto desc = shc::Sized<shc_client_desc>();
  desc.server = arguments.server.c_str();
  desc.token = arguments.credentials.token.c_str();
  desc.tls_ca = arguments.credential_sources.tls_ca.c_str();
  desc.tls_cert = arguments.credential_sources.tls_cert.c_str();
  desc.tls_key = arguments.credential_sources.tls_key.c_str();
  // A build must never get a shader that has been withdrawn.
  desc.local_cache = "none";
  const shc::Client client(desc);
  const shc::Profile profile = client ? MakeProfile(arguments) : nullptr;
  if (profile == nullptr) {
    PrintError(shc_last_error());
    return false;
  }
  WorkList work = ListWork(arguments.paths, out, arguments.source,
                           arguments.settings.options.front_end.to_spirv, arguments.roots);
  const uintmax_t bytes = PutLargestFirst(work.jobs);
  CompileReporter reporter(arguments, work);
  Run run{client, profile, arguments, work, deliver, reporter};
  {
    const size_t batches = std::max(work.jobs.size() / kBatchFiles, bytes / kBatchBytes) + 1;
    std::vector<std::jthread> lanes(std::min(kLanes, batches));
    for (std::jthread& lane : lanes) lane = std::jthread([&] { RunLane(run); });
  }
  if (run.next < work.jobs.size()) reporter.Untried(std::span(work.jobs).subspan(run.next));
  return reporter.Finish();
}

}  // namespace shadercache::cli
