#include "server/cache/ban_sweeper.h"

#include <algorithm>

#include "base/status_macros.h"

namespace shadercache {
namespace {

constexpr size_t kKeysSweptAtOnce = 1024;

}  // namespace

BanSweeper::BanSweeper(EntryCache& cache) : cache_(cache) {
  loop_.Start([this] {
    cache_.RetryWithdrawals();
    return std::chrono::milliseconds(SweepSome() ? 0 : 250);
  });
}

absl::Status BanSweeper::Begin() {
  const std::vector<Digest> artifacts = cache_.bans().Unswept();
  sought_ = artifacts.size();
  if (!cache_.HasAnyBlob(artifacts)) return absl::OkStatus();
  std::vector<Digest> keys;
  RETURN_IF_ERROR(cache_.store().view().ListUses([&](const Digest& key, const Use& /*use*/) {
    keys.push_back(key);
    return true;
  }));
  keys_ = std::move(keys);
  return absl::OkStatus();
}

bool BanSweeper::SweepSome() {
  if (keys_.empty() && !Begin().ok()) return false;
  const size_t count = std::min(kKeysSweptAtOnce, keys_.size());
  if (!cache_.EraseBanned(std::span(keys_).last(count)).ok()) return false;
  keys_.resize(keys_.size() - count);
  if (!keys_.empty()) return true;
  keys_.shrink_to_fit();
  cache_.bans().NoteSwept(sought_);
  return false;
}

}  // namespace shadercache
