#include "server/fleet/joining.h"

#include "base/status_macros.h"
#include "server/cache/pins.h"
#include "server/cache/withdrawals.h"

namespace shadercache {
namespace {

constexpr size_t kKeysAtOnce = 1024;

absl::Status OweEntries(EntryCache& cache, std::span<const Digest> keys) {
  return cache.store().Change([&](Ledger& ledger) {
    for (const Digest& key : keys) {
      if (cache.Peek(key)) RETURN_IF_ERROR(cache.outbox().AddToBacklog(ledger, key));
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status OweEverything(EntryCache& cache) {
  const std::vector<Digest> keys = cache.KeysByLastUse();
  for (size_t first = 0; first < keys.size(); first += kKeysAtOnce)
    RETURN_IF_ERROR(OweEntries(
        cache, std::span(keys).subspan(first, std::min(kKeysAtOnce, keys.size() - first))));
  RETURN_IF_ERROR(cache.store().Change([&](Ledger& ledger) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<v1::Invalidation> withdrawals, ListWithdrawals(ledger));
    for (const v1::Invalidation& withdrawal : withdrawals) {
      internal::Directive directive;
      *directive.mutable_withdrawal() = withdrawal;
      RETURN_IF_ERROR(cache.outbox().Announce(ledger, directive));
    }
    return absl::OkStatus();
  }));
  return AnnouncePins(cache.store(), cache.outbox());
}

}  // namespace shadercache
