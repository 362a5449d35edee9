#pragma once

#include <variant>

#include <absl/functional/function_ref.h>

#include "base/periodic_task.h"
#include "server/cache/entry_cache.h"
#include "server/lists/request_table.h"
#include "server/lists/shader_table.h"
#include "server/monitor/request_log.h"

namespace shadercache {

/// Keeps the tables behind the lists in step with the store and the log of requests. They are
/// loaded in the background, and no writer of the store ever waits for them. Thread-safe.
class ListIndex {
 public:
  struct Tables {
    Tables(Store& store, uint64_t max_history_bytes) : requests(store, labels, max_history_bytes) {}

    LabelTable labels;
    ShaderTable shaders;
    RequestTable requests;
    /// Changes with `shaders`.
    uint64_t version = 0;
  };

  /// What the history of requests may take of a store of that size.
  static uint64_t HistoryBytesFor(uint64_t max_store_bytes);

  /// The arguments must outlive it.
  ListIndex(EntryCache& cache, RequestLog& log, uint64_t max_history_bytes);
  ~ListIndex();

  /// Brings the tables up to date, and holds them still for `read`. The result keeps their labels
  /// alive. Returns Unavailable if they are still loading after `patience`.
  absl::StatusOr<std::shared_ptr<const void>> Read(std::chrono::milliseconds patience,
                                                   absl::FunctionRef<void(const Tables&)> read);

 private:
  using Change = std::pair<Digest, std::variant<std::optional<IndexEntry>, RecordNames>>;

  void Maintain();
  void CatchUp() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ApplyChanges() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Apply(Tables& tables, const Digest& key, const IndexEntry* indexed) const;

  EntryCache& cache_;
  RequestLog& log_;
  const uint64_t max_history_bytes_;
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> is_stale_ = true;

  Mutex changes_mutex_;
  std::vector<Change> changes_ ABSL_GUARDED_BY(changes_mutex_);

  Mutex mutex_;
  CondVar loaded_;
  // Null while they load.
  std::shared_ptr<Tables> tables_ ABSL_GUARDED_BY(mutex_);
  uint64_t version_ ABSL_GUARDED_BY(mutex_) = 0;
  PeriodicTask thread_;
};

}  // namespace shadercache
