#include "server/checks/background_checks.h"

#include "server/common/log.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kPollInterval(100);
constexpr size_t kPageKeys = 256;
constexpr std::chrono::seconds kFirstPause(1);
constexpr std::chrono::minutes kLongestPause(15);
// With this many failures the fault is the device's or the disk's, so no other entry is tried until
// one of these has passed.
constexpr size_t kMostRetries = 64;

}  // namespace

BackgroundChecks::BackgroundChecks(const Toolset& tools, EntryCache& cache, EntryChecker& checker,
                                   WorkerPools& pools)
    : tools_(tools),
      cache_(cache),
      checker_(checker),
      pools_(pools),
      policy_(pools.background.load().workers) {
  loop_.Start([this]() -> std::chrono::milliseconds {
    if (!tools_.device->Await().setting) return kLongestPause;
    StartSome();
    return kPollInterval;
  });
}

uint64_t BackgroundChecks::waiting() const {
  return tools_.device->may_have_device() ? cache_.store().totals().flagged : 0;
}

void BackgroundChecks::StartSome() {
  if (waiting() == 0) return policy_.Reset();
  const std::lock_guard lock(mutex_);
  const Scheduler::Load compile = pools_.compile.load();
  const Scheduler::Load device = pools_.device.load();
  const size_t allowed =
      policy_.Allowed(compile.queued + compile.running + device.queued + device.running,
                      std::min(compile.quiet_for, device.quiet_for), Clock::now());
  const Ledger ledger = cache_.store().view();
  absl::erase_if(retries_,
                 [&](const auto& retry) { return !ledger.IsFlagged(retry.first).value_or(true); });
  // The rest of this pass and the start of the next, so that a round ends though no key is due.
  size_t pages_left = 2;
  while (claims_.size() < allowed) {
    const std::optional<Digest> key = NextKey(pages_left);
    if (!key) return;
    if (!IsDue(*key) || !ledger.IsFlagged(*key).value_or(false)) continue;
    const Digest claim = ledger.OriginalOf(*key).value_or(std::nullopt).value_or(*key);
    if (claims_.contains(claim)) continue;
    const auto check = [this, key = *key, claim](Worker& worker) {
      Finished(key, claim, checker_.Finish(key, worker));
    };
    if (!pools_.background.Submit(Priority::kFarm, 0, check).ok()) return;
    claims_.insert(claim);
  }
}

std::optional<Digest> BackgroundChecks::NextKey(size_t& pages_left) {
  while (page_.empty()) {
    if (pages_left == 0) return std::nullopt;
    --pages_left;
    const std::vector<Digest> keys =
        cache_.store().view().ListFlagged(last_read_, kPageKeys).value_or(std::vector<Digest>());
    last_read_ = keys.size() < kPageKeys ? std::nullopt : std::optional(keys.back());
    page_.assign(keys.begin(), keys.end());
  }
  const Digest key = page_.front();
  page_.pop_front();
  return key;
}

bool BackgroundChecks::IsDue(const Digest& key) const {
  const auto retry = retries_.find(key);
  return retry == retries_.end() ? retries_.size() < kMostRetries
                                 : retry->second.not_before <= Clock::now();
}

void BackgroundChecks::Finished(const Digest& key, const Digest& claim,
                                const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  claims_.erase(claim);
  loop_.Wake();
  if (status.ok() || absl::IsCancelled(status)) {
    retries_.erase(key);
    return;
  }
  Retry& retry = retries_[key];
  retry.pause = std::clamp<Clock::duration>(2 * retry.pause, kFirstPause, kLongestPause);
  retry.not_before = Clock::now() + retry.pause;
  LogWarning("a check on the device will be tried again",
             {{"key", key.hex()}, {"error", status.message()}});
}

}  // namespace shadercache
