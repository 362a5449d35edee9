#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "server/cache/outbox.h"
#include "server/monitor/counters.h"
#include "shadercache/internal/farm.pb.h"
#include "shadercache/v1/farm.pb.h"
#include "storage/store.h"

namespace shadercache {

/// How one of a job's shaders ended.
struct Ending {
  std::string name;
  absl::Status error;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  /// For a fallback.
  std::string reason;
  bool was_cached = false;
  /// If it was cached.
  Tier tier = Tier::kDisk;
  Cost cost;
  /// If not.
  v1::MissReason miss;
};

/// One batch for a job, sorted against the cache.
struct Intake {
  struct Waiting {
    internal::Task chore;
    /// Its input, compressed, unless the store has that or an earlier one brings it.
    std::string frame;
  };

  std::vector<Ending> ended;
  std::vector<Waiting> waiting;
  /// Only for a job that pins.
  std::vector<Digest> keys;
};

/// The record of jobs and of the shaders that wait in them, kept as notes in the store. A change is
/// stored whole or not at all. Calls fail as farm.proto says. Thread-safe.
class JobBook {
 public:
  /// By their places in their job, in order.
  using Chores = std::vector<std::pair<uint64_t, internal::Task>>;

  /// Takes up the jobs that the store has. One that cannot be read is logged, and left out.
  JobBook(Store& store, const Outbox& outbox, Counters& counters);

  absl::StatusOr<v1::Job> Start(const v1::JobSpec& spec, bool afresh);
  absl::StatusOr<v1::Job> Add(uint64_t number, uint64_t offset, const std::string& tally,
                              Intake intake);
  absl::StatusOr<v1::Job> Seal(uint64_t number, const std::string& tally);
  absl::StatusOr<v1::Job> Cancel(uint64_t number);

  absl::StatusOr<v1::Job> Get(uint64_t number) const;
  std::vector<v1::Job> List() const;
  /// Those with shaders that wait.
  std::vector<v1::Job> ListBusy() const;
  /// How many shaders wait in those. It is not held up by a store that is slow to write.
  uint64_t backlog() const { return backlog_; }
  absl::StatusOr<std::vector<v1::Finding>> Findings(uint64_t number) const;

  /// Up to `limit` of those that wait after place `after`. Places start at 1.
  absl::StatusOr<Chores> Waiting(uint64_t number, uint64_t after, size_t limit) const;
  /// Passes over the places that no longer wait.
  absl::Status Settle(uint64_t number, const std::vector<std::pair<uint64_t, Ending>>& endings);
  /// If the store has none of the shaders that the job still waits for, as after a repair, counts
  /// them as failed, so that the job can end.
  absl::Status FailLostChores(uint64_t number);

 private:
  // These need `mutex_`.
  absl::StatusOr<v1::Job> Find(uint64_t number) const;
  void Keep(const v1::Job& job);
  absl::StatusOr<v1::Job> Change(v1::Job job,
                                 const std::function<absl::Status(v1::Job&, Ledger&)>& change);
  absl::StatusOr<v1::Job> DropChores(v1::Job job);
  absl::Status ForgetOldJobs();
  void CountAsRequest(const v1::JobSpec& spec, const Ending& ending) const;
  bool HasRoomFor(const Intake& intake) const;

  Store& store_;
  const Outbox& outbox_;
  Counters& counters_;
  mutable std::mutex mutex_;
  std::map<uint64_t, v1::Job> jobs_;
  std::atomic<uint64_t> backlog_ = 0;
};

bool IsUnfinished(const v1::Job& job);
/// If the note is of a shader that waits.
std::optional<Digest> InputHeldBy(const std::string& name, const std::string& note);

}  // namespace shadercache
