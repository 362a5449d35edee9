#include "server/farm/errand_runner.h"

#include "server/farm/errand_keys.h"
#include "server/farm/intake.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 1s;
// An errand whose daemon has given no sign for this many milliseconds is anybody's.
constexpr char kSilence[] = "5000";
// More than a rolling restart gives one that is merely in hand at a bad time.
constexpr int64_t kMaxDeliveries = 5;

// Takes the stream and the owner's list; and the group, the id, the number and the list's life.
constexpr char kReturn[] = R"(
  redis.call('RPUSH', KEYS[2], ARGV[3])
  redis.call('EXPIRE', KEYS[2], ARGV[4])
  redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
  redis.call('XDEL', KEYS[1], ARGV[2]))";

}  // namespace

class ErrandRunner::Hand final : public AnswerSink {
 public:
  explicit Hand(ErrandRunner& owner) : owner_(owner) {}

  void Deliver(uint32_t ticket, Answer answer) override {
    owner_.fleet_.pool.Run(
        /*is_urgent=*/true,
        [&owner = owner_, ticket, answer = std::move(answer)] { owner.Finish(ticket, answer); });
  }

 private:
  ErrandRunner& owner_;
};

ErrandRunner::ErrandRunner(const Toolset& tools, Dispatcher& dispatcher, Fleet& fleet,
                           size_t window)
    : tools_(tools),
      dispatcher_(dispatcher),
      fleet_(fleet),
      window_(window),
      hand_(std::make_shared<Hand>(*this)) {
  for (const v1::Toolchain& toolchain : tools.toolchains) {
    for (const auto policy :
         {v1::VERIFY_POLICY_OFF, v1::VERIFY_POLICY_BEST_EFFORT, v1::VERIFY_POLICY_REQUIRED})
      list_streams_.push_back(TradeKey(fleet.prefix, tools, toolchain.fingerprint(), policy));
  }
  loop_.Start([this] {
    Tend();
    return 100ms;
  });
}

void ErrandRunner::Tend() {
  if (!fleet_.coordinates()) return;
  const auto now = std::chrono::steady_clock::now();
  const bool is_heartbeat = now > last_heartbeat_ + kHeartbeat;
  if (is_heartbeat) last_heartbeat_ = now;
  const Valkey::Reply streams = fleet_.valkey->Run(list_streams_).value_or(Valkey::Reply());
  for (const Valkey::Reply& stream : streams.parts) TendStream(stream.text, is_heartbeat);
}

void ErrandRunner::TendStream(const std::string& stream, bool is_heartbeat) {
  std::vector<std::string> ids;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [ticket, taken] : taken_) {
      if (taken.stream == stream) ids.push_back(taken.id);
    }
  }
  Valkey& valkey = *fleet_.valkey;
  const size_t room = window_ - std::min(window_, ids.size());
  if (is_heartbeat) {
    // With JUSTID a claim counts as no delivery.
    std::vector<std::string> beat = {"XCLAIM", stream, kErrandGroup, fleet_.name, "0"};
    beat.insert(beat.end(), ids.begin(), ids.end());
    beat.emplace_back("JUSTID");
    if (!ids.empty()) valkey.Run(beat).IgnoreError();
    if (Reclaim(stream)) return;
  }
  if (room == 0) return;
  const Valkey::Reply read = valkey
                                 .Run({"XREADGROUP", "GROUP", kErrandGroup, fleet_.name, "COUNT",
                                       std::to_string(room), "STREAMS", stream, ">"})
                                 .value_or(Valkey::Reply());
  for (const Valkey::Reply& message : read[0][1].parts)
    Take(stream, message, /*is_set_aside=*/false);
}

// Even with a full hand, or a long job would keep a dead daemon's errands waiting to its end.
bool ErrandRunner::Reclaim(const std::string& stream) {
  Valkey& valkey = *fleet_.valkey;
  const Valkey::Reply silent = valkey
                                   .Run({"XPENDING", stream, kErrandGroup, "IDLE", kSilence, "-",
                                         "+", std::to_string(window_)})
                                   .value_or(Valkey::Reply());
  for (const Valkey::Reply& pending : silent.parts) {
    const std::string& id = pending[0].text;
    const Valkey::Reply claimed =
        valkey.Run({"XCLAIM", stream, kErrandGroup, fleet_.name, kSilence, id})
            .value_or(Valkey::Reply());
    if (!claimed[0].parts.empty()) Take(stream, claimed[0], pending[3].number >= kMaxDeliveries);
  }
  return !silent.parts.empty();
}

void ErrandRunner::Take(const std::string& stream, const Valkey::Reply& message,
                        bool is_set_aside) {
  Taken taken{stream, message[0].text};
  if (!taken.errand.ParseFromString(message[1][1].text) || is_set_aside)
    return Return(taken, is_set_aside);
  v1::Item item = taken.errand.item();
  const absl::StatusOr<BatchReader> reader = ReaderFor(tools_, taken.errand.spec());
  const absl::StatusOr<ShaderRequest> request = reader.ok() ? reader->Read(item) : reader.status();
  if (!request.ok()) return Return(taken, /*is_set_aside=*/false);
  {
    const std::lock_guard lock(mutex_);
    taken_[++last_ticket_] = std::move(taken);
  }
  dispatcher_.Compile(*request, item, hand_, last_ticket_);
}

// After a failure its owner finds no result, and tries for itself.
void ErrandRunner::Finish(uint32_t ticket, const Answer& answer) {
  if (answer.entry != nullptr) fleet_.tier.Upload(answer.entry->key()).IgnoreError();
  std::unique_lock lock(mutex_);
  const Taken taken = std::move(taken_.extract(ticket).mapped());
  lock.unlock();
  Return(taken, /*is_set_aside=*/false);
  loop_.Wake();
}

void ErrandRunner::Return(const Taken& taken, bool is_set_aside) {
  const std::string number = (is_set_aside ? "-" : "") + std::to_string(taken.errand.number());
  fleet_.valkey
      ->Run({"EVAL", kReturn, "2", taken.stream, ReturnsKey(fleet_.prefix, taken.errand.owner()),
             kErrandGroup, taken.id, number, kErrandKeysLast})
      .IgnoreError();
}

}  // namespace shadercache
