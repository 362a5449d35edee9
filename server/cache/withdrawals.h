#pragma once

#include <map>
#include <mutex>

#include "shadercache/internal/entry.pb.h"
#include "shadercache/v1/cache.pb.h"
#include "storage/ledger.h"

// A daemon remembers for good which optimised shader was found wrong under which key. Otherwise a
// request for no check, or a daemon with another device, could bring that shader back.

namespace shadercache {

absl::Status RememberWithdrawal(Ledger& ledger, const v1::Invalidation& withdrawal);

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger);

/// The withdrawal that bans the entry's optimised shader, under its own key or its original's.
absl::StatusOr<std::optional<v1::Invalidation>> BanOn(const Ledger& ledger, const Digest& key,
                                                      const internal::Entry& entry);

/// Leaves the entry only its reference.
void Enforce(const v1::Invalidation& ban, internal::Compiled& compiled);

/// The withdrawals that the store could not take, as on a full disk. Thread-safe.
class UnrecordedWithdrawals {
 public:
  using ByName = std::map<std::string, v1::Invalidation>;

  void Add(const v1::Invalidation& withdrawal);
  void Remove(const std::string& name);
  /// Take this before reading the store, so that one which moves there meanwhile is not missed.
  ByName Copy() const;

 private:
  mutable std::mutex mutex_;
  ByName withdrawals_;
};

std::optional<v1::Invalidation> BanOn(const UnrecordedWithdrawals::ByName& withdrawals,
                                      const Digest& key, const internal::Entry& entry);

}  // namespace shadercache
