#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "proto/identity/digest.h"
#include "shadercache/internal/entry.pb.h"
#include "shadercache/v1/cache.pb.h"
#include "storage/ledger.h"

// A daemon remembers for good which optimised shader was found to differ from which reference.
// Otherwise a request for no check, or a daemon with another device, could bring that shader back.
// No key is part of this, since other options or another toolchain can make the same two modules.

namespace shadercache {

absl::Status RememberWithdrawal(Ledger& ledger, const v1::Invalidation& withdrawal);

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger);

/// What withdrawals forbid. It is in memory, so that it holds whatever the disk does. Thread-safe.
class Bans {
 public:
  /// Adds those that the store remembers, as unswept.
  absl::Status Load(const Ledger& ledger);
  /// Returns whether it is new.
  bool Add(const v1::Invalidation& withdrawal);

  /// Whether the entry's fault names a wrong shader that has none yet.
  bool LackFindingOf(const internal::Entry& entry) const;
  /// Whether there is one on the entry's optimised shader, and why.
  bool Cover(const internal::Entry& entry) const;
  std::optional<std::string> ReasonAgainst(const internal::Entry& entry) const;

  /// The artifacts that banned entries in the store may still hold, oldest first.
  std::vector<Digest> Unswept() const;
  void NoteUnswept(const Digest& artifact);
  /// Forgets that many of the oldest.
  void NoteSwept(size_t count);

 private:
  mutable std::shared_mutex mutex_;
  absl::flat_hash_map<std::string, std::string> reasons_;
  std::vector<Digest> unswept_;
};

/// The withdrawals that the store could not take, as on a full disk. Thread-safe.
class UnrecordedWithdrawals {
 public:
  using ByName = std::map<std::string, v1::Invalidation>;

  void Add(const v1::Invalidation& withdrawal);
  void Remove(const std::string& name);
  ByName Copy() const;

 private:
  mutable std::mutex mutex_;
  ByName withdrawals_;
};

}  // namespace shadercache
