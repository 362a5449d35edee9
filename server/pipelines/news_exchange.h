#pragma once

#include "base/periodic_task.h"
#include "server/cache/remote_cache.h"
#include "server/pipelines/catalog.h"

namespace shadercache {

/// Shares a catalog with a fleet. Each daemon puts what it has recorded or built into the bucket as
/// news, named by the time, and reads the others'. Without a bucket it does nothing. Thread-safe.
class NewsExchange {
 public:
  /// `on_news` is called after the catalog has gained something.
  NewsExchange(PipelineCatalog& catalog, Store& store, RemoteCache& remote,
               std::function<void()> on_news);
  ~NewsExchange() { Stop(); }

  /// Reads what is new, and announces what is ours.
  void Sync();
  /// Has that happen soon.
  void Wake() { thread_.Wake(); }
  void Stop() { thread_.Stop(); }

  /// A daemon builds an application's pipelines for a driver only in its turn, which begins by
  /// reading what the others have built, and ends once none waits. With leases, one daemon has the
  /// turn at a time, and this returns false if another has.
  bool TakeTurn(const std::string& application, const v1::VulkanDriver& driver);
  bool HasTurn(const std::string& application, const v1::VulkanDriver& driver);

 private:
  struct Turn {
    std::string application;
    v1::VulkanDriver driver;
    bool is_leased;
  };

  absl::Status Read() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status Apply(const std::string& name);
  absl::Status Announce(const internal::PipelineNews& news)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status DeleteOldNews();
  void SyncAndEndTurns();

  PipelineCatalog& catalog_;
  Store& store_;
  RemoteCache& remote_;
  const std::function<void()> on_news_;

  Mutex sync_mutex_;
  // The time of the latest news that was read, and the names of those read since a little before.
  uint64_t read_until_ ABSL_GUARDED_BY(sync_mutex_) = 0;
  std::set<std::string> read_ ABSL_GUARDED_BY(sync_mutex_);
  uint64_t cleaned_at_ ABSL_GUARDED_BY(sync_mutex_) = 0;
  bool has_failed_ ABSL_GUARDED_BY(sync_mutex_) = false;

  Mutex turn_mutex_;
  // By the lease's key.
  std::map<Digest, Turn> turns_ ABSL_GUARDED_BY(turn_mutex_);
  PeriodicTask thread_;
};

}  // namespace shadercache
