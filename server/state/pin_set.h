#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "proto/identity/digest.h"
#include "server/state/outbox.h"
#include "storage/access_stats.h"

namespace shadercache {

/// A pin, by the hashes of its project and its name.
struct PinId {
  static PinId Of(const std::string& project, const std::string& name) {
    return {IdOfProject(project), Xxh3(name)};
  }

  ProjectId project = 0;
  uint64_t name = 0;

  friend auto operator<=>(const PinId&, const PinId&) = default;
};

/// The keys whose entries are never evicted. A pin may come before its entries, and outlasts them,
/// since it lives in the journal. Thread-safe.
class PinSet {
 public:
  PinSet(Journal& journal, Outbox& outbox);

  /// Makes the pin if it is new.
  absl::Status Add(const internal::PinnedKeys& pinned, Origin origin);
  /// Returns the pin as it was, or NotFound.
  absl::StatusOr<v1::Pin> Remove(const std::string& project, const std::string& name,
                                 Origin origin);
  /// Takes keys out of a pin, on this daemon alone.
  absl::Status RemoveKeys(const v1::Pin& pin, std::span<const Digest> keys);

  bool Contains(const Digest& key) const;
  std::vector<PinId> PinsOn(const Digest& key) const;
  /// By project and name.
  std::vector<v1::Pin> List() const;
  /// Without the supporting ones.
  std::vector<Digest> KeysOf(const v1::Pin& pin) const;

  /// Tells a fleet that this daemon joins of every pin.
  absl::Status AnnounceAll();

  /// The rows of the journal that hold `pin` with just those keys.
  static Journal::Changes RowsOf(const v1::Pin& pin, std::span<const Digest> keys);

 private:
  // The rows of one pin's keys, by their names.
  std::map<std::string, internal::PinnedKeys> BatchesOf(const v1::Pin& pin) const;
  void Index(const PinId& pin, const internal::PinnedKeys& batch, bool is_pinned);

  Journal& journal_;
  Outbox& outbox_;
  Mutex write_mutex_;
  mutable Mutex index_mutex_ ABSL_ACQUIRED_AFTER(write_mutex_);
  absl::flat_hash_map<Digest, absl::InlinedVector<PinId, 1>> pins_by_key_
      ABSL_GUARDED_BY(index_mutex_);
};

/// Both kinds of key.
std::vector<Digest> AllKeysOf(const internal::PinnedKeys& pinned);

}  // namespace shadercache
