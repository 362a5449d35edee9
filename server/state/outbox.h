#pragma once

#include <functional>
#include <span>

#include "base/mutex.h"
#include "shadercache/internal/fleet.pb.h"
#include "storage/journal.h"

namespace shadercache {

/// Where a change was first made. Only this daemon's own are announced to its fleet.
enum class Origin { kThisDaemon, kFleet };

/// The directives that this daemon has yet to append to its fleet's log. Each is recorded in the
/// same write as the change that it announces, so no crash loses one. Thread-safe.
class Outbox {
 public:
  static constexpr char kPrefix[] = "fleet/outbox/";

  explicit Outbox(Journal& journal) : journal_(journal) {}

  /// Has directives recorded, and `on_directive` called after each write. While it is null the
  /// daemon works alone, and records none.
  void SetListener(std::function<void()> on_directive);

  /// Writes `changes` to the journal, with `directives` if the change is this daemon's.
  absl::Status Commit(Journal::Changes changes, std::span<const internal::Directive> directives,
                      Origin origin = Origin::kThisDaemon);

  struct Item {
    std::string id;
    std::string directive;
  };
  std::optional<Item> Oldest() const;
  absl::Status Remove(const Item& item);

 private:
  Journal& journal_;
  // Held during a write, so that directives are numbered in the order of their changes.
  Mutex mutex_;
  std::function<void()> on_directive_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace shadercache
