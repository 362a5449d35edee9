#pragma once

#include <map>
#include <mutex>

#include "shadercache/internal/entry.pb.h"
#include "shadercache/v1/cache.pb.h"
#include "storage/ledger.h"

// A daemon remembers each key whose optimised shader was found to differ, for good. Otherwise a
// request for no check, or a daemon with another device, could bring that shader back.

namespace shadercache {

/// What is still served under its key can only become less.
absl::Status RememberWithdrawal(Ledger& ledger, v1::Invalidation withdrawal);

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger);

/// The withdrawal that bans the entry's optimised shader, under its own key or its original's.
absl::StatusOr<std::optional<v1::Invalidation>> BanOn(const Ledger& ledger, const Digest& key,
                                                      const internal::Entry& entry);

/// Leaves the entry only its reference.
void Enforce(const v1::Invalidation& ban, internal::Compiled& compiled);

/// The withdrawals that the store could not take, as on a full disk. Thread-safe.
class UnrecordedWithdrawals {
 public:
  using ByKey = std::map<std::string, v1::Invalidation>;

  void Add(const v1::Invalidation& withdrawal);
  /// Unless a later one has taken its place.
  void Remove(const v1::Invalidation& withdrawal);
  /// Take this before reading the store, so that one which moves there meanwhile is not missed.
  ByKey Copy() const;

 private:
  mutable std::mutex mutex_;
  ByKey withdrawals_;
};

std::optional<v1::Invalidation> BanOn(const UnrecordedWithdrawals::ByKey& withdrawals,
                                      const Digest& key, const internal::Entry& entry);

}  // namespace shadercache
