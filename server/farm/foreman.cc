#include "server/farm/foreman.h"

#include "base/status_macros.h"
#include "server/cache/pins.h"
#include "server/common/log.h"
#include "server/farm/intake.h"

namespace shadercache {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRetryPause(200);
// Any news ends it sooner.
constexpr std::chrono::milliseconds kIdlePause = std::chrono::hours(1);
// For a shader whose workers keep dying.
constexpr int kMaxAttempts = 3;
// Enough to keep some hundreds of workers busy.
constexpr size_t kFleetWindow = 1024;

}  // namespace

// One job's shaders that are out. Only `Deliver` and `TakeBack` are called from other threads.
class Foreman::Shift final : public AnswerSink,
                             public ErrandBoard::Poster,
                             public std::enable_shared_from_this<Shift> {
 public:
  Shift(Foreman& owner, const v1::Job& job)
      : owner_(owner),
        number_(job.number()),
        spec_(job.spec()),
        has_toolchain_(ChooseToolchain(owner.tools_, job.spec().toolchain())
                           .value_or(ToolchainChoice())
                           .toolchain != nullptr),
        reader_(ReaderFor(owner.tools_, job.spec())) {}

  void Deliver(uint32_t ticket, Answer answer) override {
    {
      const std::lock_guard lock(mutex_);
      answers_.emplace_back(ticket, std::move(answer));
    }
    owner_.Wake();
  }

  void TakeBack(uint32_t ticket, bool is_set_aside) override {
    if (is_set_aside)
      return Deliver(
          ticket,
          {absl::AbortedError("it was set aside, since daemons kept dying with it in hand")});
    {
      const std::lock_guard lock(mutex_);
      returned_.push_back(ticket);
    }
    owner_.Wake();
  }

  // Returns whether it has something to try again after a pause.
  bool Advance() {
    TakeAnswers();
    absl::Status status =
        endings_.empty() ? absl::OkStatus() : owner_.book_.Settle(number_, endings_);
    if (status.ok()) {
      endings_.clear();
      status = SendMore();
    }
    if (!status.ok() && !std::exchange(is_held_up_, true))
      LogWarning("a job is held up", {{"job", number_}, {"error", status.message()}});
    is_held_up_ = !status.ok();
    return is_held_up_ || !paused_.empty();
  }

 private:
  struct Out {
    uint64_t place;
    v1::Item item;
    int attempts = 0;
    bool was_posted = false;
  };

  void TakeAnswers() {
    std::unique_lock lock(mutex_);
    const auto answers = std::exchange(answers_, {});
    const auto returned = std::exchange(returned_, {});
    lock.unlock();
    // This finds its result in the shared tier, or else makes it.
    for (const uint32_t ticket : returned) Send(ticket);
    for (const auto& [ticket, answer] : answers) {
      Out& out = out_.at(ticket);
      if (absl::IsResourceExhausted(answer.error) ||
          (absl::IsUnavailable(answer.error) && ++out.attempts < kMaxAttempts)) {
        paused_.emplace(Clock::now() + kRetryPause, ticket);
        continue;
      }
      endings_.emplace_back(out.place, EndingOf(out, answer));
      out_.erase(ticket);
    }
  }

  // The pin has held the request's own key since it was queued. A newer toolchain's is known only
  // now.
  bool IsPinned(const ShaderRequest& request, const ReadyEntry& entry) const {
    EntryCache& cache = owner_.cache_;
    const bool was_rerouted = entry.entry().fingerprint() != request.toolchain.fingerprint.view();
    return (!was_rerouted ||
            PinBeside(cache.store(), cache.outbox(), spec_.project(), spec_.pin(), entry.key())
                .ok()) &&
           cache.Peek(entry.key());
  }

  Ending EndingOf(const Out& out, const Answer& answer) const {
    const v1::Item& item = out.item;
    if (!answer.error.ok()) return {item.name(), answer.error};
    if (!spec_.pin().empty() && !IsPinned(*reader_->Read(item), *answer.entry))
      return {item.name(), absl::ResourceExhaustedError("the store has no room to pin it")};
    return {.name = item.name(),
            .verdict = answer.decision.verdict,
            .reason = std::string(answer.decision.reason),
            .was_cached = answer.hit && !out.was_posted,
            .tier = answer.tier,
            .cost = answer.entry->cost(),
            .miss = ReasonOfMiss(answer)};
  }

  absl::Status SendMore() {
    while (!paused_.empty() && paused_.begin()->first <= Clock::now())
      Send(paused_.extract(paused_.begin()).mapped());
    const bool posts = has_toolchain_ && owner_.board_ != nullptr && owner_.board_->is_open();
    const size_t window = posts ? std::max(owner_.window_, kFleetWindow) : owner_.window_;
    if (out_.size() >= window) return absl::OkStatus();
    ASSIGN_OR_RETURN(const JobBook::Chores chores,
                     owner_.book_.Waiting(number_, last_place_, window - out_.size()));
    for (const auto& [place, chore] : chores) {
      last_place_ = place;
      out_[++last_ticket_] = {.place = place, .item = chore.shader(), .was_posted = posts};
      posts ? owner_.board_->Post(spec_, chore.shader(), weak_from_this(), last_ticket_)
            : Send(last_ticket_);
    }
    return out_.empty() ? owner_.book_.FailLostChores(number_) : absl::OkStatus();
  }

  void Send(uint32_t ticket) {
    v1::Item& item = out_.at(ticket).item;
    const absl::StatusOr<ShaderRequest> request =
        reader_.ok() ? reader_->Read(item) : reader_.status();
    if (!request.ok()) return Deliver(ticket, {request.status()});
    owner_.dispatcher_.Compile(*request, item, shared_from_this(), ticket);
  }

  Foreman& owner_;
  const uint64_t number_;
  const v1::JobSpec spec_;
  // Without it not even this daemon would take an errand.
  const bool has_toolchain_;
  const absl::StatusOr<BatchReader> reader_;
  std::map<uint32_t, Out> out_;
  std::multimap<Clock::time_point, uint32_t> paused_;
  std::vector<std::pair<uint64_t, Ending>> endings_;
  uint64_t last_place_ = 0;
  uint32_t last_ticket_ = 0;
  bool is_held_up_ = false;

  std::mutex mutex_;
  std::vector<std::pair<uint32_t, Answer>> answers_;
  std::vector<uint32_t> returned_;
};

Foreman::Foreman(const Toolset& tools, EntryCache& cache, Dispatcher& dispatcher, JobBook& book,
                 ErrandBoard* board, size_t window)
    : tools_(tools),
      cache_(cache),
      dispatcher_(dispatcher),
      book_(book),
      board_(board),
      window_(window) {
  loop_.Start([this] { return AdvanceAll() ? kRetryPause : kIdlePause; });
}

void Foreman::Stop() {
  loop_.Stop();
  shifts_.clear();
}

bool Foreman::AdvanceAll() {
  bool retries = false;
  auto earlier = std::exchange(shifts_, {});
  for (const v1::Job& job : book_.ListBusy()) {
    auto kept = earlier.extract(job.number());
    const auto& shift = shifts_[job.number()] =
        kept.empty() ? std::make_shared<Shift>(*this, job) : std::move(kept.mapped());
    retries = shift->Advance() || retries;
  }
  if (!earlier.empty()) {
    earlier.clear();
    dispatcher_.DropAbandoned();
  }
  return retries;
}

}  // namespace shadercache
