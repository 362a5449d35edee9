#include "server/fleet/work_consumer.h"

#include "server/farm/shader_executor.h"
#include "server/fleet/work_queue_keys.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kHeartbeatInterval(1);
// An item whose daemon has sent no heartbeat for this many milliseconds is anybody's.
constexpr char kDeadAfterMillis[] = "5000";
// More than a rolling restart gives an item that is merely taken at a bad time.
constexpr int64_t kMaxDeliveries = 5;

// Takes the stream and the owner's list; and the group, the id, the number and the list's lifetime.
constexpr char kReturnScript[] = R"(
  redis.call('RPUSH', KEYS[2], ARGV[3])
  redis.call('EXPIRE', KEYS[2], ARGV[4])
  redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
  redis.call('XDEL', KEYS[1], ARGV[2]))";

}  // namespace

class WorkConsumer::Sink final : public AnswerSink {
 public:
  explicit Sink(WorkConsumer& owner) : owner_(owner) {}

  void Deliver(uint32_t ticket, Answer answer) override {
    owner_.fleet_.RunAsync(/*is_urgent=*/true,
                           [&owner = owner_, ticket, found = std::move(answer.found)] {
                             owner.Finish(ticket, found);
                           });
  }

 private:
  WorkConsumer& owner_;
};

WorkConsumer::WorkConsumer(const Toolset& tools, Fleet& fleet, Dispatcher& dispatcher,
                           size_t window)
    : tools_(tools),
      fleet_(fleet),
      dispatcher_(dispatcher),
      window_(window),
      sink_(std::make_shared<Sink>(*this)) {
  for (const v1::Toolchain& toolchain : tools.toolchains) {
    for (const auto policy :
         {v1::VERIFY_POLICY_OFF, v1::VERIFY_POLICY_BEST_EFFORT, v1::VERIFY_POLICY_REQUIRED})
      list_streams_command_.push_back(
          StreamSetKey(fleet.key_prefix(), tools, toolchain.fingerprint(), policy));
  }
  poller_.Start([this] {
    Poll();
    return std::chrono::milliseconds(100);
  });
}

void WorkConsumer::Poll() {
  if (!fleet_.shares_work()) return;
  const auto now = std::chrono::steady_clock::now();
  const bool sends_heartbeat = now > last_heartbeat_ + kHeartbeatInterval;
  if (sends_heartbeat) last_heartbeat_ = now;
  const Valkey::Reply streams = Ask(list_streams_command_);
  for (const Valkey::Reply& stream : streams.parts) PollStream(stream.text, sends_heartbeat);
}

void WorkConsumer::PollStream(const std::string& stream, bool sends_heartbeat) {
  std::vector<std::string> ids;
  MutexLock lock(mutex_);
  for (const auto& [ticket, taken] : taken_) {
    if (taken.stream == stream) ids.push_back(taken.id);
  }
  lock.Unlock();
  if (sends_heartbeat) {
    // With JUSTID a claim counts as no delivery.
    std::vector<std::string> heartbeat = {"XCLAIM", stream, kConsumerGroup, fleet_.run_name(), "0"};
    heartbeat.insert(heartbeat.end(), ids.begin(), ids.end());
    heartbeat.emplace_back("JUSTID");
    if (!ids.empty()) Ask(heartbeat);
    if (ClaimFromDead(stream)) return;
  }
  if (ids.size() >= window_) return;
  const Valkey::Reply read = Ask({"XREADGROUP", "GROUP", kConsumerGroup, fleet_.run_name(), "COUNT",
                                  std::to_string(window_ - ids.size()), "STREAMS", stream, ">"});
  for (const Valkey::Reply& message : read[0][1].parts)
    Take(stream, message, /*is_set_aside=*/false);
}

// Even with a full window, or a long job would keep a dead daemon's items waiting to its end.
// Returns whether there were any.
bool WorkConsumer::ClaimFromDead(const std::string& stream) {
  const Valkey::Reply idle = Ask({"XPENDING", stream, kConsumerGroup, "IDLE", kDeadAfterMillis, "-",
                                  "+", std::to_string(window_)});
  for (const Valkey::Reply& pending : idle.parts) {
    const Valkey::Reply claimed = Ask(
        {"XCLAIM", stream, kConsumerGroup, fleet_.run_name(), kDeadAfterMillis, pending[0].text});
    if (!claimed[0].parts.empty()) Take(stream, claimed[0], pending[3].number >= kMaxDeliveries);
  }
  return !idle.parts.empty();
}

void WorkConsumer::Take(const std::string& stream, const Valkey::Reply& message,
                        bool is_set_aside) {
  Taken taken{stream, message[0].text};
  if (!taken.work.ParseFromString(message[1][1].text) || is_set_aside)
    return Return(taken, is_set_aside);
  const v1::Item item = taken.work.item();
  const absl::StatusOr<BatchReader> reader = ReaderFor(tools_, taken.work.spec());
  const absl::StatusOr<ShaderRequest> request = reader.ok() ? reader->Read(item) : reader.status();
  if (!request.ok()) return Return(taken, /*is_set_aside=*/false);
  MutexLock lock(mutex_);
  taken_[++last_ticket_] = std::move(taken);
  lock.Unlock();
  dispatcher_.Submit({*request, item.name(), item.project()}, sink_, last_ticket_);
}

// After a failure the job's daemon finds no result, and tries for itself.
void WorkConsumer::Finish(uint32_t ticket, const ResolvedEntry& found) {
  for (const CachedEntry& entry : {found.target, found.alias}) {
    if (entry != nullptr) fleet_.entries().Upload(entry->key()).IgnoreError();
  }
  MutexLock lock(mutex_);
  const Taken taken = std::move(taken_.extract(ticket).mapped());
  lock.Unlock();
  Return(taken, /*is_set_aside=*/false);
  poller_.Wake();
}

void WorkConsumer::Return(const Taken& taken, bool is_set_aside) {
  Ask({"EVAL", kReturnScript, "2", taken.stream,
       ReturnsKey(fleet_.key_prefix(), taken.work.owner()), kConsumerGroup, taken.id,
       (is_set_aside ? "-" : "") + std::to_string(taken.work.number()), kQueueKeyLifetime});
}

}  // namespace shadercache
