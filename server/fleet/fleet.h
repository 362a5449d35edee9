#pragma once

#include "base/periodic_task.h"
#include "server/fleet/bucket_entries.h"
#include "server/fleet/fleet_log.h"
#include "server/fleet/leases.h"

namespace shadercache {

/// The remote cache of a fleet: a bucket for entries and the log, and optionally Valkey for leases.
class Fleet final : public RemoteCache {
 public:
  struct Options {
    /// s3://BUCKET/PREFIX, for people, and to tell fleets that share a Valkey apart.
    std::string bucket_name;
    std::optional<Valkey::Address> valkey;
    uint64_t lines_per_checkpoint = 256;
    /// Each is one request to the bucket in flight.
    size_t threads = 32;
  };

  /// Returns when it has caught up with the fleet's log, or has found the bucket to be away.
  Fleet(std::unique_ptr<ObjectStore> bucket, const Options& options, EntryCache& cache,
        const ServingPolicy& policy);
  ~Fleet() override { Stop(); }

  bool is_available() const override { return link_.is_up(); }
  bool is_behind() const override { return !link_.is_up(); }
  std::optional<internal::LogPosition> position() const override { return log_.position(); }
  ObjectStore* bucket() override { return bucket_.get(); }
  void Describe(v1::Stats& stats) const override;

  void RunAsync(bool is_urgent, const std::function<void()>& task) override {
    pool_.Run(is_urgent, task);
  }
  void ForEach(size_t count, const std::function<void(size_t)>& task) override {
    pool_.ForEach(count, task);
  }

  std::optional<internal::Compiled> Get(const Digest& base_key) override {
    return entries_.Get(base_key);
  }
  std::optional<internal::Entry> Peek(const Digest& key) override { return entries_.Peek(key); }
  std::shared_ptr<const std::string> GetInput(const Digest& digest) override {
    return entries_.GetInput(digest);
  }

  Lease Acquire(const Digest& key) override {
    return shares_work() ? leases_->Acquire(key) : Lease::kNotNeeded;
  }
  void WhenReleased(const Digest& key, const std::function<void()>& callback) override {
    leases_->WhenReleased(key, callback);
  }
  void Publish(std::vector<Upload>&& uploads, const std::optional<Digest>& leased) override;

  void Sync() override;
  absl::Status Purge(const internal::PurgeRule& rule, v1::PurgeCounts& counts,
                     const std::function<bool()>& goes_on) override;
  void Stop() override;

  /// As `Sync`, even if the bucket was away. Other daemons hear of new lines through Valkey.
  void SyncAndNotify();

  /// Whether work can be shared, which takes both servers.
  bool shares_work() const { return link_.is_up() && valkey_ && valkey_->link().is_up(); }
  /// Null without Valkey.
  Valkey* valkey() { return valkey_ ? &*valkey_ : nullptr; }
  BucketEntries& entries() { return entries_; }
  /// Starts each of the fleet's keys in Valkey.
  const std::string& key_prefix() const { return key_prefix_; }
  /// Random for each run of the daemon.
  const std::string& run_name() const { return run_name_; }

 private:
  void PollValkey();

  EntryCache& cache_;
  const std::string key_prefix_;
  const std::string run_name_;
  const std::unique_ptr<ObjectStore> bucket_;
  LinkState link_;
  ThreadPool pool_;
  LogReplica replica_;
  FleetLog log_;
  BucketEntries entries_;
  // Both or neither.
  std::optional<Valkey> valkey_;
  std::optional<Leases> leases_;

  // The log's head as this daemon last told it to Valkey, and as it last read it there.
  std::atomic<uint64_t> head_told_ = 0;
  std::string head_heard_;
  PeriodicTask syncer_;
  PeriodicTask uploader_;
  PeriodicTask valkey_connector_;
  PeriodicTask valkey_poller_;
};

}  // namespace shadercache
