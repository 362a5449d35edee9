#include "server/fleet/valkey_work_queue.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "proto/toolchain_name.h"
#include "server/fleet/work_queue_keys.h"

namespace shadercache {
namespace {

// Takes the set of streams and the stream; and the group, the item and the keys' lifetime.
constexpr char kPostScript[] = R"(
  redis.pcall('XGROUP', 'CREATE', KEYS[2], ARGV[1], '0', 'MKSTREAM')
  redis.call('SADD', KEYS[1], KEYS[2])
  for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, ARGV[3]) end
  return redis.call('XADD', KEYS[2], '*', 'item', ARGV[2]))";

}  // namespace

ValkeyWorkQueue::ValkeyWorkQueue(const Toolset& tools, Fleet& fleet, Dispatcher& dispatcher,
                                 size_t window)
    : tools_(tools),
      fleet_(fleet),
      valkey_(*fleet.valkey()),
      consumer_(tools, fleet, dispatcher, window) {
  poller_.Start([this] {
    Poll();
    return std::chrono::milliseconds(20);
  });
}

void ValkeyWorkQueue::Stop() {
  poller_.Stop();
  consumer_.Stop();
}

void ValkeyWorkQueue::Post(const v1::JobSpec& spec, const v1::Item& item,
                           const std::shared_ptr<Listener>& listener) {
  internal::WorkItem work;
  // Other daemons may have another newest toolchain, so this one takes up their refusals itself.
  work.mutable_spec()->set_toolchain(std::string(absl::StripSuffix(spec.toolchain(), kOrNewest)));
  work.mutable_spec()->set_verify(spec.verify());
  work.mutable_spec()->set_project(spec.project());
  *work.mutable_item() = item;
  work.set_owner(fleet_.run_name());
  const MutexLock lock(mutex_);
  work.set_number(++last_number_);
  posted_[work.number()] = {listener, valkey_.generation()};
  fleet_.RunAsync(/*is_urgent=*/false, [this, work] {
    if (!Send(work).ok()) HandBack(work.number(), /*is_set_aside=*/false);
  });
}

absl::Status ValkeyWorkQueue::Send(const internal::WorkItem& work) {
  ASSIGN_OR_RETURN(const Digest input, FromProto(work.item().input().digest()));
  RETURN_IF_ERROR(fleet_.entries().UploadInput(input));
  const v1::JobSpec& spec = work.spec();
  const std::string streams =
      StreamSetKey(fleet_.key_prefix(), tools_, spec.toolchain(), spec.verify());
  const std::string stream = streams + ":" + spec.project();
  ASSIGN_OR_RETURN(const Valkey::Reply id,
                   valkey_.Run({"EVAL", kPostScript, "2", streams, stream, kConsumerGroup,
                                work.SerializeAsString(), kQueueKeyLifetime}));
  const MutexLock lock(mutex_);
  if (const auto posted = posted_.find(work.number()); posted != posted_.end()) {
    posted->second.stream = stream;
    posted->second.id = id.text;
  }
  return absl::OkStatus();
}

void ValkeyWorkQueue::HandBack(uint64_t number, bool is_set_aside) {
  MutexLock lock(mutex_);
  const auto posted = posted_.extract(number);
  lock.Unlock();
  if (posted.empty()) return;
  if (const auto listener = posted.mapped().listener.lock()) listener->OnReturned(is_set_aside);
}

// Fails unless `oldest` is still in its stream.
absl::Status ValkeyWorkQueue::CollectReturns(const Posted& oldest) {
  // Before the returns are read, since an item leaves its stream only as it is returned.
  ASSIGN_OR_RETURN(const Valkey::Reply found,
                   valkey_.Run({"XRANGE", oldest.stream, oldest.id, oldest.id}));
  for (;;) {
    ASSIGN_OR_RETURN(
        const Valkey::Reply returns,
        valkey_.Run({"LPOP", ReturnsKey(fleet_.key_prefix(), fleet_.run_name()), "1024"}));
    if (returns.parts.empty()) break;
    for (const Valkey::Reply& each : returns.parts) {
      if (int64_t number = 0; absl::SimpleAtoi(each.text, &number))
        HandBack(std::abs(number), number < 0);
    }
  }
  return found.parts.empty() ? absl::NotFoundError("it has left its stream") : absl::OkStatus();
}

void ValkeyWorkQueue::Poll() {
  std::vector<std::pair<uint64_t, Posted>> sent;
  MutexLock lock(mutex_);
  std::ranges::copy_if(posted_, std::back_inserter(sent),
                       [](const auto& each) { return !each.second.id.empty(); });
  lock.Unlock();
  if (sent.empty()) return;
  // If it was returned, this does nothing. If Valkey has lost them all, each is the oldest in turn.
  if (!CollectReturns(sent.front().second).ok())
    HandBack(sent.front().first, /*is_set_aside=*/false);
  for (const auto& [number, posted] : sent) {
    if (is_open() && posted.generation == valkey_.generation() && !posted.listener.expired())
      continue;
    valkey_.Run({"XDEL", posted.stream, posted.id}).IgnoreError();
    HandBack(number, /*is_set_aside=*/false);
  }
}

}  // namespace shadercache
