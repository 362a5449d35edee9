#include "server/cache/fleet_search.h"

namespace shadercache {
namespace {

// Past this many, workers upload their own results, and so make no more than S3 takes.
constexpr size_t kMaxWaitingForPool = 4096;

}  // namespace

void FleetSearch::Fetch(bool is_hit) const {
  const Stopwatch stopwatch(counters_, Step::kSharedTier);
  if (const CachedEntry found = fleet_.tier.Fetch(request_)) on_found_(found, is_hit);
}

void FleetSearch::Look() {
  std::call_once(once_, [this] {
    started_ = std::chrono::steady_clock::now();
    Fetch(is_first_);
  });
}

FleetSearch::Lease FleetSearch::Claim() {
  if (!fleet_.coordinates()) return Lease::kNone;
  const Leases::Claim claim = fleet_.leases->TryClaim(request_.key);
  if (claim == Leases::Claim::kTaken) return Lease::kAnotherDaemons;
  if (claim == Leases::Claim::kGrantedAfterAnother ||
      std::chrono::steady_clock::now() > started_ + Leases::kMemory)
    Fetch(/*is_hit=*/false);
  return Lease::kHeld;
}

void Publish(Fleet& fleet, const Digest& key, Product product, FleetSearch::Lease lease) {
  const bool has_lease = lease == FleetSearch::Lease::kHeld;
  if (!has_lease && product.input == nullptr) return;
  const auto parcel = std::make_shared<SharedTier::Parcel>(
      SharedTier::Parcel{std::move(product.compiled), product.input});
  const auto publish = [&fleet, key, has_lease, parcel,
                        stored_as =
                            product.entry ? std::optional(product.entry->key()) : std::nullopt] {
    if (stored_as) fleet.tier.Upload(*stored_as, parcel.get()).IgnoreError();
    if (has_lease) fleet.leases->Release(key);
  };
  if (fleet.pool.waiting() > kMaxWaitingForPool) return publish();
  fleet.pool.Run(/*is_urgent=*/true, publish);
}

}  // namespace shadercache
