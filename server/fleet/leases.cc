#include "server/fleet/leases.h"

namespace shadercache {
namespace {

// The longest that a dead daemon holds up a shader.
constexpr std::chrono::milliseconds kTerm(5000);
// A lease holds its holder's name, and for a while after its release this.
constexpr char kDone[] = "done";

// Takes the holder and the term, and gives what the lease held before.
constexpr char kAcquireScript[] = R"(
  local before = redis.call('GET', KEYS[1])
  if not before or before == 'done' then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
  return before)";

// Takes the holder, and a value and a term for those of the leases that it still holds.
constexpr char kReplaceScript[] = R"(
  for _, key in ipairs(KEYS) do
    if redis.call('GET', key) == ARGV[1] then redis.call('SET', key, ARGV[2], 'PX', ARGV[3]) end
  end)";

std::string Millis(std::chrono::milliseconds time) { return std::to_string(time.count()); }

}  // namespace

Leases::Lease Leases::Acquire(const Digest& key) {
  const std::string before =
      valkey_.Run({"EVAL", kAcquireScript, "1", NameOf(key), holder_, Millis(kTerm)})
          .value_or(Valkey::Reply())
          .text;
  if (!before.empty() && before != kDone && before != holder_) return Lease::kHeldElsewhere;
  const MutexLock lock(mutex_);
  ++held_[key];
  return before == kDone ? Lease::kGrantedAfterAnother : Lease::kGranted;
}

void Leases::Release(const Digest& key) {
  {
    const MutexLock lock(mutex_);
    if (--held_[key] > 0) return;
    held_.erase(key);
  }
  valkey_
      .Run({"EVAL", kReplaceScript, "1", NameOf(key), holder_, kDone,
            Millis(RemoteCache::kLeaseMemory)})
      .IgnoreError();
}

void Leases::WhenReleased(const Digest& key, std::function<void()> callback) {
  const MutexLock lock(mutex_);
  waiting_.emplace_back(key, std::move(callback));
}

void Leases::Renew() {
  std::vector<std::string> command = {"EVAL", kReplaceScript};
  {
    const MutexLock lock(mutex_);
    if (held_.empty()) return;
    command.push_back(std::to_string(held_.size()));
    for (const auto& [key, times] : held_) command.push_back(NameOf(key));
  }
  command.insert(command.end(), {holder_, holder_, Millis(kTerm)});
  valkey_.Run(command).IgnoreError();
}

void Leases::Poll() {
  if (const auto now = std::chrono::steady_clock::now(); now > renewed_ + kTerm / 5) {
    renewed_ = now;
    Renew();
  }
  MutexLock lock(mutex_);
  auto waiting = std::exchange(waiting_, {});
  lock.Unlock();
  if (waiting.empty()) return;
  std::vector<std::string> command = {"MGET"};
  for (const auto& [key, callback] : waiting) command.push_back(NameOf(key));
  const Valkey::Reply holders = valkey_.Run(command).value_or(Valkey::Reply());
  for (size_t i = 0; i < waiting.size(); ++i) {
    auto& [key, callback] = waiting[i];
    holders[i].text.empty() || holders[i].text == kDone ? callback()
                                                        : WhenReleased(key, std::move(callback));
  }
}

}  // namespace shadercache
