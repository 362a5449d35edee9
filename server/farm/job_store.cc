#include "server/farm/job_store.h"

#include "base/status_macros.h"
#include "proto/valid_utf8.h"
#include "server/cache/entry_cache.h"
#include "server/common/log.h"
#include "server/state/row_names.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr size_t kEndedJobsKept = 100;
constexpr std::chrono::seconds kAbandonedAfter = std::chrono::days(1);
constexpr uint64_t kMaxFindings = 10'000;
constexpr size_t kMaxFindingBytes = 2000;
constexpr size_t kTasksPerWrite = 1024;
// Waiting tasks may take one part in this many of the store.
constexpr uint64_t kWaitingShare = 4;

std::string RowOfJob(uint64_t job) { return row_names::kJobPrefix + SortableHex(job); }
std::string TasksOf(uint64_t job) { return row_names::kTaskPrefix + SortableHex(job) + "/"; }
std::string FindingsOf(uint64_t job) { return "finding/" + SortableHex(job) + "/"; }

uint64_t BacklogOf(const v1::Job& job) { return IsUnfinished(job) ? job.waiting() : 0; }

absl::Status CountResult(const TaskResult& result, v1::Job& job, Transaction& transaction) {
  if (result.error.ok()) {
    result.cached_in ? job.set_cached(job.cached() + 1) : job.set_compiled(job.compiled() + 1);
    ++(*job.mutable_verdicts())[Name(result.verdict)];
  } else {
    job.set_failed(job.failed() + 1);
  }
  const bool is_notable = !result.error.ok() || result.verdict == v1::VERDICT_FALLBACK;
  if (!is_notable || job.findings() == kMaxFindings) return absl::OkStatus();
  v1::Finding finding;
  finding.set_name(result.name);
  finding.set_failed(!result.error.ok());
  const std::string message =
      result.error.ok() ? result.reason : std::string(result.error.message());
  finding.set_message(ValidUtf8(message.substr(0, kMaxFindingBytes)));
  job.set_findings(job.findings() + 1);
  return transaction.SetMetadata(FindingsOf(job.number()) + SortableHex(job.findings()),
                                 finding.SerializeAsString());
}

absl::Status EnqueueTask(JobBatch::Waiting& waiting, v1::Job& job, Transaction& transaction) {
  job.set_shaders(job.shaders() + 1);
  const std::string row = TasksOf(job.number()) + SortableHex(job.shaders());
  const std::string task = waiting.task.SerializeAsString();
  if (const std::optional<Digest> input = BlobOfMetadataRow(row, task)) {
    const absl::Status kept =
        transaction.Ref(*input, [&](const Digest&) { return std::move(waiting.frame); });
    if (absl::IsNotFound(kept)) return absl::UnavailableError("an input was evicted meanwhile");
    RETURN_IF_ERROR(kept);
  }
  job.set_waiting(job.waiting() + 1);
  job.set_waiting_bytes(job.waiting_bytes() + waiting.task.bytes());
  return transaction.SetMetadata(row, task);
}

// Returns whether it counted among the job's waiting tasks. A repair can bring back one that did
// not.
absl::StatusOr<bool> DequeueTask(uint64_t position, v1::Job& job, Transaction& transaction) {
  const std::string row = TasksOf(job.number()) + SortableHex(position);
  ASSIGN_OR_RETURN(const std::string stored, transaction.ReadMetadata(row));
  if (const std::optional<Digest> input = BlobOfMetadataRow(row, stored))
    RETURN_IF_ERROR(transaction.Unref(*input));
  RETURN_IF_ERROR(transaction.SetMetadata(row, ""));
  if (stored.empty() || job.waiting() == 0) return false;
  internal::Task task;
  task.ParseFromString(stored);
  job.set_waiting(job.waiting() - 1);
  job.set_waiting_bytes(job.waiting_bytes() - std::min(job.waiting_bytes(), task.bytes()));
  return true;
}

// Returns how many were waiting.
uint64_t ClearWaiting(v1::Job& job) {
  const uint64_t count = job.waiting();
  job.clear_waiting();
  job.clear_waiting_bytes();
  return count;
}

}  // namespace

JobStore::JobStore(DataFolder& data, Counters& counters)
    : data_(data), store_(data.store()), counters_(counters) {
  std::map<std::string, v1::Job> recorded;
  for (const auto& [name, bytes] : data.journal().List(row_names::kJobPrefix))
    recorded[name].ParseFromString(bytes);
  // The cache's come last, and may be of a job that a crash kept out of the journal.
  for (const auto& [name, bytes] :
       store_.view().ListMetadata(row_names::kJobPrefix).value_or(Transaction::Metadata()))
    recorded.try_emplace(name);
  const MutexLock lock(mutex_);
  for (const auto& [name, job] : recorded) Recover(row_names::kJobPrefix + name, job);
}

void JobStore::Recover(const std::string& row, const v1::Job& recorded) {
  v1::Job job;
  job.ParseFromString(store_.view().ReadMetadata(row).value_or(""));
  // The states follow one another in the order of their numbers.
  if (job.state() < recorded.state()) {
    const uint64_t known_to_cache = job.shaders();
    v1::Job progress = std::exchange(job, recorded);
    // It was sealed after the cache's copy, so the tasks that were added since are lost.
    if (recorded.state() == v1::JOB_STATE_RUNNING && progress.state() == v1::JOB_STATE_OPEN) {
      job = std::move(progress);
      job.set_waiting(job.waiting() + recorded.shaders() -
                      std::min(recorded.shaders(), known_to_cache));
      job.set_shaders(recorded.shaders());
      job.set_tally(recorded.tally());
      job.set_state(recorded.state());
    }
  }
  if (job.number() == 0) return;
  Keep(job);
  if (!IsUnfinished(job)) DropTasks(job).IgnoreError();
}

absl::StatusOr<v1::Job> JobStore::Find(uint64_t number) const {
  const auto found = jobs_.find(number);
  if (found == jobs_.end()) return absl::NotFoundError(absl::StrCat("there is no job ", number));
  return found->second;
}

void JobStore::Keep(const v1::Job& job) {
  v1::Job& kept = jobs_[job.number()];
  backlog_ = backlog_ - BacklogOf(kept) + BacklogOf(job);
  kept = job;
}

absl::StatusOr<v1::Job> JobStore::Apply(v1::Job job, const Change& change) {
  const v1::JobState state_before = Find(job.number()).value_or(v1::Job()).state();
  RETURN_IF_ERROR(store_.Change([&](Transaction& transaction) {
    RETURN_IF_ERROR(change(job, transaction));
    if (job.state() == v1::JOB_STATE_RUNNING && job.waiting() == 0)
      job.set_state(v1::JOB_STATE_DONE);
    job.set_changed_at(UnixSeconds());
    // What the journal says of a job must be true of the cache after a power cut too.
    if (job.state() != state_before && !job.spec().dry_run()) transaction.Sync();
    return transaction.SetMetadata(RowOfJob(job.number()), job.SerializeAsString());
  }));
  Keep(job);
  if (job.state() != state_before && !job.spec().dry_run())
    RETURN_IF_ERROR(data_.journal().Write({{RowOfJob(job.number()), job.SerializeAsString()}}));
  return job;
}

absl::StatusOr<v1::Job> JobStore::Start(const v1::JobSpec& spec, bool afresh) {
  const MutexLock lock(mutex_);
  const bool may_resume = !afresh && !spec.resume_token().empty();
  for (auto at = jobs_.rbegin(); may_resume && at != jobs_.rend(); ++at) {
    const v1::Job& job = at->second;
    if (IsUnfinished(job) && job.spec().SerializeAsString() == spec.SerializeAsString()) return job;
  }
  RETURN_IF_ERROR(ForgetOldJobs());
  v1::Job job;
  job.set_number(jobs_.empty() ? 1 : jobs_.rbegin()->first + 1);
  *job.mutable_spec() = spec;
  job.set_state(v1::JOB_STATE_OPEN);
  job.set_started_at(UnixSeconds());
  return Apply(std::move(job), [](v1::Job&, Transaction&) { return absl::OkStatus(); });
}

absl::Status JobStore::ForgetOldJobs() {
  std::vector<v1::Job> over;
  for (const auto& [number, job] : jobs_) {
    const bool is_abandoned = job.changed_at() + kAbandonedAfter.count() < UnixSeconds();
    if (job.waiting() == 0 && (!IsUnfinished(job) || is_abandoned)) over.push_back(job);
  }
  over.resize(over.size() - std::min(over.size(), kEndedJobsKept - 1));
  for (const v1::Job& job : over) {
    if (!job.spec().dry_run())
      RETURN_IF_ERROR(data_.journal().Write({{RowOfJob(job.number()), std::nullopt}}));
    RETURN_IF_ERROR(store_.Change([&](Transaction& transaction) {
      for (uint64_t i = 1; i <= job.findings(); ++i)
        RETURN_IF_ERROR(transaction.SetMetadata(FindingsOf(job.number()) + SortableHex(i), ""));
      return transaction.SetMetadata(RowOfJob(job.number()), "");
    }));
    jobs_.erase(job.number());
  }
  return absl::OkStatus();
}

bool JobStore::HasRoomFor(const JobBatch& batch) const {
  uint64_t bytes = 0;
  for (const JobBatch::Waiting& waiting : batch.waiting) bytes += waiting.task.bytes();
  if (bytes == 0) return true;
  for (const auto& [number, job] : jobs_) bytes += job.waiting_bytes();
  return bytes <= store_.LiveBytesAllowed() / kWaitingShare;
}

absl::StatusOr<v1::Job> JobStore::Add(uint64_t number, uint64_t offset, const std::string& tally,
                                      JobBatch batch) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  if (before.state() != v1::JOB_STATE_OPEN || before.shaders() != offset) return before;
  const v1::JobSpec& spec = before.spec();
  // A job with nothing waiting always gets a batch in, so that a large one cannot shut it out.
  if (before.waiting() > 0 && !HasRoomFor(batch))
    return absl::ResourceExhaustedError("the daemon has as much waiting as it can hold");
  if (!spec.pin().empty() && !spec.dry_run()) {
    batch.pinned.set_project(spec.project());
    batch.pinned.set_name(spec.pin());
    RETURN_IF_ERROR(data_.pins().Add(batch.pinned, Origin::kThisDaemon));
  }

  const auto add = [&](v1::Job& job, Transaction& transaction) {
    job.set_tally(tally);
    job.set_shaders(job.shaders() + batch.ended.size());
    for (const TaskResult& result : batch.ended)
      RETURN_IF_ERROR(CountResult(result, job, transaction));
    if (spec.dry_run()) {
      job.set_shaders(job.shaders() + batch.waiting.size());
      job.set_left_undone(job.left_undone() + batch.waiting.size());
      return absl::OkStatus();
    }
    for (JobBatch::Waiting& waiting : batch.waiting)
      RETURN_IF_ERROR(EnqueueTask(waiting, job, transaction));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(v1::Job after, Apply(before, add));
  for (const TaskResult& result : batch.ended) CountAsRequest(after, result);
  return after;
}

void JobStore::CountAsRequest(const v1::Job& job, const TaskResult& result) const {
  if (job.spec().dry_run()) return;
  const Digest* const key = !result.keys.empty() ? result.keys.data()
                            : result.refusal     ? &*result.refusal
                                                 : nullptr;
  const RequestLabels labels(job.spec().project(), result.name, job.number(), key);
  if (!result.error.ok()) return counters_.CountError(labels, std::string(result.error.message()));
  if (result.cached_in) counters_.log().AddHit(labels);
  result.cached_in ? counters_.CountHit(labels, *result.cached_in, result.cost)
                   : counters_.CountMiss(labels, result.miss);
}

absl::StatusOr<v1::Job> JobStore::Seal(uint64_t number, const std::string& tally) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job job, Find(number));
  if (job.state() != v1::JOB_STATE_CANCELLED && job.tally() != tally)
    return absl::AbortedError("the job has other shaders than these");
  if (job.state() != v1::JOB_STATE_OPEN) return job;
  job.set_state(v1::JOB_STATE_RUNNING);
  return Apply(std::move(job), [](v1::Job&, Transaction&) { return absl::OkStatus(); });
}

absl::StatusOr<v1::Job> JobStore::Cancel(uint64_t number, bool has_other_work) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job job, Find(number));
  if (!IsUnfinished(job) && !has_other_work) return DropTasks(std::move(job));
  job.set_state(v1::JOB_STATE_CANCELLED);
  ASSIGN_OR_RETURN(job,
                   Apply(std::move(job), [](v1::Job&, Transaction&) { return absl::OkStatus(); }));
  return DropTasks(std::move(job));
}

absl::StatusOr<v1::Job> JobStore::DropTasks(v1::Job job) {
  for (;;) {
    ASSIGN_OR_RETURN(const Tasks tasks, Waiting(job.number(), 0, kTasksPerWrite));
    if (tasks.empty() && job.waiting() == 0) return job;
    const auto drop = [&](v1::Job& changed, Transaction& transaction) -> absl::Status {
      const uint64_t waiting = changed.waiting();
      for (const auto& [position, task] : tasks)
        RETURN_IF_ERROR(DequeueTask(position, changed, transaction).status());
      if (tasks.empty()) ClearWaiting(changed);
      changed.set_left_undone(changed.left_undone() + waiting - changed.waiting());
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(job, Apply(job, drop));
  }
}

absl::StatusOr<v1::Job> JobStore::Get(uint64_t number) const {
  const MutexLock lock(mutex_);
  return Find(number);
}

std::vector<v1::Job> JobStore::List() const {
  const MutexLock lock(mutex_);
  std::vector<v1::Job> jobs;
  for (const auto& [number, job] : jobs_) {
    if (!job.spec().dry_run()) jobs.push_back(job);
  }
  return jobs;
}

absl::StatusOr<std::vector<v1::Finding>> JobStore::Findings(uint64_t number) const {
  ASSIGN_OR_RETURN(const v1::Job job, Get(number));
  ASSIGN_OR_RETURN(const Transaction::Metadata rows,
                   store_.view().ListMetadata(FindingsOf(number)));
  std::vector<v1::Finding> findings;
  for (const auto& [name, bytes] : rows) findings.emplace_back().ParseFromString(bytes);
  if (rows.size() < job.findings()) {
    findings.emplace_back().set_name("(lost)");
    findings.back().set_failed(job.failed() > 0);
    findings.back().set_message(absl::StrCat("damage to the daemon's cache cost ",
                                             job.findings() - rows.size(), " lines of this list"));
  }
  return findings;
}

absl::StatusOr<JobStore::Tasks> JobStore::Waiting(uint64_t number, uint64_t after,
                                                  size_t limit) const {
  ASSIGN_OR_RETURN(const Transaction::Metadata rows,
                   store_.view().ListMetadata(TasksOf(number), SortableHex(after), limit));
  Tasks tasks;
  for (const auto& [position, bytes] : rows)
    tasks.emplace_back(ParseHex(position), internal::Task()).second.ParseFromString(bytes);
  return tasks;
}

// The pin has held each request's own key since it was added. The others are known only now.
absl::Status JobStore::PinResults(const v1::JobSpec& spec, Results& results) {
  internal::PinnedKeys pinned;
  pinned.set_project(spec.project());
  pinned.set_name(spec.pin());
  for (const auto& [position, result] : results) {
    for (const Digest& key : result.keys) pinned.add_supporting_keys(key.bytes());
  }
  RETURN_IF_ERROR(data_.pins().Add(pinned, Origin::kThisDaemon));
  for (auto& [position, result] : results) {
    if (!std::ranges::all_of(result.keys, [&](const Digest& key) { return store_.Get(key).ok(); }))
      result = {result.name, absl::ResourceExhaustedError("the store has no room to pin it")};
  }
  return absl::OkStatus();
}

absl::Status JobStore::Complete(uint64_t number, Results results) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const v1::Job before, Find(number));
  if (!IsUnfinished(before)) return absl::OkStatus();
  if (!before.spec().pin().empty()) RETURN_IF_ERROR(PinResults(before.spec(), results));
  std::vector<const TaskResult*> counted;
  const auto complete = [&](v1::Job& job, Transaction& transaction) -> absl::Status {
    for (const auto& [position, result] : results) {
      ASSIGN_OR_RETURN(const bool was_waiting, DequeueTask(position, job, transaction));
      if (was_waiting)
        RETURN_IF_ERROR(CountResult(*counted.emplace_back(&result), job, transaction));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Apply(before, complete).status());
  for (const TaskResult* result : counted) CountAsRequest(before, *result);
  return absl::OkStatus();
}

absl::Status JobStore::FailLostTasks(uint64_t number) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  if (BacklogOf(before) == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Tasks left, Waiting(number, 0, 1));
  if (!left.empty()) return absl::OkStatus();
  const auto fail = [](v1::Job& job, Transaction& transaction) {
    const uint64_t lost = ClearWaiting(job);
    // Their names went with them, so one finding stands for all.
    job.set_failed(job.failed() + lost - 1);
    const absl::Status error = absl::DataLossError(absl::StrCat(
        "damage to the daemon's cache cost ", lost, " of the waiting shaders; run the job again"));
    return CountResult({"(lost)", error}, job, transaction);
  };
  return Apply(std::move(before), fail).status();
}

}  // namespace shadercache
