#include "server/cache/pin_upgrade.h"

#include <condition_variable>

#include "base/status_macros.h"
#include "server/cache/pins.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

constexpr char kDoneNote[] = "pins-upgraded";
constexpr std::chrono::minutes kPauseBetweenPasses(1);
// So that a fleet's log gets few lines.
constexpr size_t kLeastWindow = 64;

class Answers final : public AnswerSink {
 public:
  void Deliver(uint32_t index, Answer answer) override {
    const std::lock_guard lock(mutex_);
    by_index_[index] = std::move(answer);
    arrived_.notify_one();
  }

  // Fewer than `count` after a stop.
  std::map<uint32_t, Answer> Await(size_t count, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, stop, [&] { return by_index_.size() == count; });
    return by_index_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::map<uint32_t, Answer> by_index_;
};

v1::Batch RebuildOf(const Toolset& tools, const v1::Pin& pin, const internal::Entry& entry) {
  v1::Batch batch;
  *batch.mutable_options() = entry.options();
  batch.set_toolchain(NearestToolchain(tools, entry).fingerprint.hex());
  v1::Item& item = *batch.add_items();
  *item.mutable_input()->mutable_digest() = entry.input();
  item.set_name(entry.name());
  item.set_project(pin.project());
  item.set_traffic(v1::TRAFFIC_FARM);
  return batch;
}

}  // namespace

PinUpgrade::PinUpgrade(const Toolset& tools, EntryCache& cache, Fleet* fleet,
                       Dispatcher& dispatcher, size_t window)
    : tools_(tools),
      cache_(cache),
      fleet_(fleet),
      dispatcher_(dispatcher),
      window_(std::max(window, kLeastWindow)),
      thread_([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        while (!stop.stop_requested() && !UpgradeAll(stop).ok())
          std::condition_variable_any().wait_for(lock, stop, kPauseBetweenPasses,
                                                 [] { return false; });
      }) {}

absl::Status PinUpgrade::UpgradeAll(const std::stop_token& stop) {
  Store& store = cache_.store();
  ASSIGN_OR_RETURN(const std::string done, store.view().ReadNote(kDoneNote));
  if (!done.empty()) return absl::OkStatus();
  const auto is_in_step = [&] { return fleet_ == nullptr || fleet_->link.is_up(); };
  bool is_whole = is_in_step();
  ASSIGN_OR_RETURN(const v1::ListPinsResponse listed, ListPins(store));
  if (is_whole && listed.pins().empty()) return absl::OkStatus();
  for (const v1::Pin& pin : listed.pins()) {
    ASSIGN_OR_RETURN(const std::vector<Digest> keys,
                     store.view().KeysUnder(IdOf(pin.project(), pin.name()), SIZE_MAX));
    for (size_t first = 0; first < keys.size(); first += window_) {
      const auto some = std::span(keys).subspan(first, std::min(window_, keys.size() - first));
      is_whole = Upgrade(pin, some, stop).ok() && is_whole;
      if (stop.stop_requested()) return absl::CancelledError();
    }
  }
  if (!is_whole || !is_in_step()) return absl::UnavailableError("some pins are left");
  return store.Change([](Ledger& ledger) { return ledger.SetNote(kDoneNote, "+"); });
}

std::optional<internal::Entry> PinUpgrade::FindOldEntry(const Digest& key) {
  std::optional<internal::Entry> entry = cache_.PeekStored(key);
  if (!entry && fleet_ != nullptr) entry = fleet_->tier.Peek(key);
  if (!entry || entry->has_refusal() || entry->made_with_prover()) return std::nullopt;
  return entry;
}

absl::Status PinUpgrade::Upgrade(const v1::Pin& pin, std::span<const Digest> keys,
                                 const std::stop_token& stop) {
  const auto answers = std::make_shared<Answers>();
  std::vector<Digest> old_keys;
  for (const Digest& key : keys) {
    const std::optional<internal::Entry> entry = FindOldEntry(key);
    if (!entry) continue;
    v1::Batch batch = RebuildOf(tools_, pin, *entry);
    ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(tools_, batch));
    ASSIGN_OR_RETURN(const ShaderRequest request, reader.Read(batch.items(0)));
    dispatcher_.Compile(request, *batch.mutable_items(0), answers, old_keys.size());
    old_keys.push_back(key);
  }
  absl::Status result;
  std::vector<std::pair<Digest, Digest>> moves;
  for (const auto& [index, answer] : answers->Await(old_keys.size(), stop)) {
    const absl::Status& error = answer.error;
    if (error.ok() && cache_.Peek(answer.entry->key())) {
      moves.emplace_back(old_keys[index], answer.entry->key());
    } else if (absl::IsUnavailable(error) || absl::IsResourceExhausted(error)) {
      result = error;
    } else {
      LogWarning("a pinned shader cannot be rebuilt, and its pin stays on the old entry",
                 {{"pin", pin.name()},
                  {"key", old_keys[index].hex()},
                  {"error", error.ok() ? "the store cannot take it" : error.message()}});
      if (error.ok()) result = absl::UnavailableError("the store cannot take it");
    }
  }
  if (moves.empty()) return result;
  RETURN_IF_ERROR(cache_.store().Change(
      [&](Ledger& ledger) { return MovePin(ledger, cache_.outbox(), pin, moves); }));
  LogInfo("rebuilt pinned shaders", {{"pin", pin.name()}, {"shaders", moves.size()}});
  return result;
}

}  // namespace shadercache
