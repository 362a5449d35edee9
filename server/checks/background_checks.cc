#include "server/checks/background_checks.h"

#include "server/common/log.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kBacklogPollInterval(100);
constexpr size_t kBacklogPageKeys = 256;
constexpr std::chrono::seconds kFirstBackoff(1);
constexpr std::chrono::minutes kLongestBackoff(15);
// With this many failures the fault is the device's or the disk's, so no other entry is tried until
// one of these has passed.
constexpr size_t kMostFailed = 64;

}  // namespace

BackgroundChecks::BackgroundChecks(const TieredCache& cache, DeviceChecker& checker,
                                   WorkerPools& pools)
    : device_(*cache.tools().device),
      store_(cache.local().store()),
      checker_(checker),
      pools_(pools),
      policy_(pools.background.load().workers) {
  starter_.Start([this]() -> std::chrono::milliseconds {
    if (!device_.Await().setting) return kLongestBackoff;
    StartSome();
    return kBacklogPollInterval;
  });
}

uint64_t BackgroundChecks::waiting() const {
  return device_.may_have_device() ? store_.totals().count(Mark::kNeedsCheck) : 0;
}

void BackgroundChecks::StartSome() {
  if (waiting() == 0) return policy_.Reset();
  const Scheduler::Load compile = pools_.compile.load();
  const Scheduler::Load device = pools_.device.load();
  const size_t allowed =
      policy_.Allowed(compile.queued + compile.running + device.queued + device.running,
                      std::min(compile.quiet_for, device.quiet_for), Clock::now());
  const auto is_marked = [&](const Digest& key) {
    return store_.view().HasMark(key, Mark::kNeedsCheck);
  };

  const MutexLock lock(mutex_);
  absl::erase_if(failed_,
                 [&](const auto& failed) { return !is_marked(failed.first).value_or(true); });
  // The rest of this pass and the start of the next, so that a round ends though no key is due.
  for (size_t pages_left = 2; running_.size() < allowed;) {
    const std::optional<Digest> key = NextKey(pages_left);
    if (!key) return;
    if (running_.contains(*key) || !IsDue(*key) || !is_marked(*key).value_or(false)) continue;
    const auto check = [this, key = *key](Worker& worker) {
      Finished(key, checker_.RunPendingChecks(key, worker));
    };
    if (!pools_.background.Submit(Priority::kFarm, 0, check).ok()) return;
    running_.insert(*key);
  }
}

std::optional<Digest> BackgroundChecks::NextKey(size_t& pages_left) {
  for (; page_.empty(); --pages_left) {
    if (pages_left == 0) return std::nullopt;
    const std::vector<Digest> keys =
        store_.view()
            .ListMarked(Mark::kNeedsCheck, last_read_, kBacklogPageKeys)
            .value_or(std::vector<Digest>());
    last_read_ = keys.size() < kBacklogPageKeys ? std::nullopt : std::optional(keys.back());
    page_.assign(keys.begin(), keys.end());
  }
  const Digest key = page_.front();
  page_.pop_front();
  return key;
}

bool BackgroundChecks::IsDue(const Digest& key) const {
  const auto failed = failed_.find(key);
  return failed == failed_.end() ? failed_.size() < kMostFailed
                                 : failed->second.not_before <= Clock::now();
}

void BackgroundChecks::Finished(const Digest& key, const absl::Status& status) {
  const MutexLock lock(mutex_);
  running_.erase(key);
  starter_.Wake();
  if (status.ok() || absl::IsCancelled(status)) {
    failed_.erase(key);
    return;
  }
  Backoff& backoff = failed_[key];
  backoff.pause = std::clamp<Clock::duration>(2 * backoff.pause, kFirstBackoff, kLongestBackoff);
  backoff.not_before = Clock::now() + backoff.pause;
  LogWarning("a check on the device will be tried again",
             {{"key", key.hex()}, {"error", status.message()}});
}

}  // namespace shadercache
