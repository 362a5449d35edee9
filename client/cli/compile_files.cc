#include "client/cli/compile_files.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <thread>

#include <nlohmann/json.hpp>

#include "client/cli/compile_cost.h"
#include "client/cli/compile_reporter.h"
#include "client/cli/local_daemon.h"
#include "client/cli/outage_note.h"
#include "client/cli/profile.h"
#include "client/cli/text.h"
#include "client/library/result.h"
#include "proto/size_limits.h"

namespace shadercache::cli {
namespace {

// Several batches are in flight at once, so that one slow shader leaves no worker idle.
constexpr size_t kThreads = 4;
constexpr size_t kBatchFiles = 128;
// Long enough for a daemon to be restarted or upgraded in the middle of a build.
constexpr uint32_t kReconnectMs = 30'000;
// A batch must fit in one message, or its last misses would wait for all the earlier ones.
constexpr size_t kBatchBytes = kMessageBudgetBytes - 128 * 1024;

// The slowest shaders are among the largest, and one that started last would keep a single worker
// busy long after the rest. Returns the total size of the inputs.
uintmax_t PutLargestFirst(std::vector<FileTask>& tasks) {
  uintmax_t total = 0;
  std::vector<std::pair<uintmax_t, FileTask>> sized;
  sized.reserve(tasks.size());
  for (FileTask& task : tasks) {
    std::error_code unreadable;
    const uintmax_t bytes = std::filesystem::file_size(task.input, unreadable);
    sized.emplace_back(bytes, std::move(task));
    total += unreadable ? 0 : bytes;
  }
  std::ranges::stable_sort(sized, std::greater(), [](const auto& each) { return each.first; });
  std::ranges::transform(sized, tasks.begin(), [](auto& each) { return std::move(each.second); });
  return total;
}

// The per-user daemon, for --fallback. It is started when it is first needed. Thread-safe.
class Fallback {
 public:
  explicit Fallback(const Arguments& arguments) : arguments_(arguments) {}

  // Null without that flag, or if it cannot be started.
  const shc::Client* Client() {
    if (arguments_.fallback) std::call_once(started_, &Fallback::Start, this);
    return client_ ? &*client_ : nullptr;
  }

 private:
  void Start() {
    std::vector<launcher::LocalCompiler> compilers;
    if (const auto named = launcher::CompilerNamed(arguments_.source.compiler);
        named.ok() && !named->path.empty())
      compilers.push_back(*named);
    daemon_ = EnsureLocalDaemon(compilers);
    if (!daemon_.ok()) return PrintError("--fallback: " + std::string(daemon_.status().message()));
    auto desc = shc::Sized<shc_client_desc>();
    desc.server = daemon_->address.c_str();
    desc.local_cache = "none";
    if (!client_.emplace(desc)) client_.reset();
  }

  const Arguments& arguments_;
  std::once_flag started_;
  absl::StatusOr<LocalDaemon> daemon_;
  std::optional<shc::Client> client_;
};

// The state that the threads share.
struct Run {
  const shc::Client& client;
  const shc::Profile& profile;
  const Arguments& arguments;
  const WorkList& work;
  const Deliver& deliver;
  CompileReporter& reporter;
  Fallback fallback{arguments};
  std::atomic<size_t> next = 0;
  std::atomic<bool> daemon_is_unreachable = false;
};

struct File {
  const FileTask* task;
  Input input;
  shc_digest digest;
  uint64_t cost;
};

uint32_t MillisUntil(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
  return std::clamp<int64_t>(left.count(), 1, SHC_FOREVER);
}

absl::StatusOr<Input> ReadInput(const FileTask& task, const SourceSettings& settings) {
  if (!task.problem.ok()) return task.problem;
  return task.preloaded != nullptr ? std::move(*task.preloaded) : Input::Read(task.input, settings);
}

std::vector<File> ReadBatch(Run& run) {
  std::vector<File> files;
  for (size_t bytes = 0; files.size() < kBatchFiles && bytes < kBatchBytes;) {
    const size_t taken = run.next++;
    if (taken >= run.work.tasks.size()) break;
    const FileTask& task = run.work.tasks[taken];
    absl::StatusOr<Input> input = ReadInput(task, run.arguments.source);
    if (!input.ok()) {
      run.reporter.Failed(task, std::string(input.status().message()));
      continue;
    }
    File& file = files.emplace_back(File{&task, *std::move(input)});
    shc_digest_of(file.input.bytes().data(), file.input.bytes().size(), &file.digest);
    file.cost = EstimateCompileCost(file.input.bytes());
    bytes += file.input.bytes().size();
  }
  // The contents predict the compile time better than the file sizes did.
  std::ranges::stable_sort(files, std::greater(), &File::cost);
  return files;
}

// Returns the files that are left for the per-user daemon.
std::vector<const File*> CompileBatch(Run& run, const shc::Client& client,
                                      const std::vector<const File*>& files) {
  std::vector<shc_request> requests;
  for (const File* file : files) {
    requests.push_back(shc::Request(file->input.bytes().data(), file->input.bytes().size(),
                                    file->input.paths().front().c_str()));
    requests.back().digest = &file->digest;
  }
  std::vector<const File*> left;
  const auto take = [&](size_t i, const shc::Result& result) {
    if ((result->flags & library::kResultUnreachable) != 0) {
      run.daemon_is_unreachable = true;
      if (&client == &run.client && run.fallback.Client() != nullptr)
        return left.push_back(files[i]);
    }
    const FileTask& task = *files[i]->task;
    const Input& input = files[i]->input;
    if (result->status != SHC_OK) return run.reporter.Failed(task, input.Locate(result->message));
    const absl::Status delivered =
        run.deliver({task, input, std::bit_cast<Digest>(files[i]->digest), shc::Bytes(result),
                     static_cast<v1::Verdict>(result->verdict)});
    delivered.ok() ? run.reporter.Served(task, input, *result)
                   : run.reporter.Failed(task, std::string(delivered.message()));
  };
  client.GetMany(run.profile, requests, MillisUntil(run.arguments.deadline), take);
  return left;
}

// Takes batches off the list until none are left, or until no daemon can be reached.
void CompileBatches(Run& run) {
  while (run.next < run.work.tasks.size() &&
         (!run.daemon_is_unreachable || run.fallback.Client() != nullptr)) {
    const std::vector<File> files = ReadBatch(run);
    std::vector<const File*> left(files.size());
    std::ranges::transform(files, left.begin(), [](const File& file) { return &file; });
    if (!run.daemon_is_unreachable || run.fallback.Client() == nullptr)
      left = CompileBatch(run, run.client, left);
    if (!left.empty()) CompileBatch(run, *run.fallback.Client(), left);
  }
}

}  // namespace

std::vector<std::string> Delivery::Dependencies() const {
  std::vector<std::string> paths = input.paths();
  if (!task.shadowed.empty()) paths.push_back(task.shadowed.string());
  return paths;
}

bool CompileFiles(const Arguments& arguments, OutputKind kind, const Deliver& deliver) {
  auto desc = shc::Sized<shc_client_desc>();
  desc.server = arguments.server.c_str();
  desc.token = arguments.credentials.token.c_str();
  desc.tls_ca = arguments.credential_sources.tls_ca.c_str();
  desc.tls_cert = arguments.credential_sources.tls_cert.c_str();
  desc.tls_key = arguments.credential_sources.tls_key.c_str();
  // A build must never get a shader that has been withdrawn.
  desc.local_cache = "none";
  const bool was_down = IsKnownToBeDown(arguments.server);
  // With no time to retry, it makes one attempt.
  if (was_down) desc.patience_ms = 1;
  if (!arguments.fallback) desc.reconnect_ms = kReconnectMs;
  const shc::Client client(desc);
  const shc::Profile profile = client ? MakeProfile(arguments) : nullptr;
  if (profile == nullptr) {
    PrintError(shc_last_error());
    return false;
  }
  const std::string out = arguments.out + (kind == OutputKind::kPack ? "/" : "");
  WorkList work = ListWork(arguments.paths, out, arguments.source,
                           arguments.settings.options.front_end.to_spirv, arguments.roots);
  if (const auto overwritten = FindOverwrittenInput(arguments, kind, work)) {
    arguments.json ? PrintJson({{"input", overwritten->input}, {"error", overwritten->message}})
                   : PrintError(overwritten->input + ": " + overwritten->message);
    return false;
  }
  const uintmax_t bytes = PutLargestFirst(work.tasks);
  CompileReporter reporter(arguments, work);
  Run run{client, profile, arguments, work, deliver, reporter};
  {
    const size_t batches = std::max(work.tasks.size() / kBatchFiles, bytes / kBatchBytes) + 1;
    std::vector<std::jthread> others(std::min(kThreads, batches) - 1);
    for (std::jthread& thread : others) thread = std::jthread([&] { CompileBatches(run); });
    CompileBatches(run);
  }
  if (run.daemon_is_unreachable) {
    NoteOutage(arguments.server);
  } else if (was_down) {
    ForgetOutage();
  }
  if (run.next < work.tasks.size()) reporter.Skipped(std::span(work.tasks).subspan(run.next));
  return reporter.Finish();
}

}  // namespace shadercache::cli
