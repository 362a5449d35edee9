#include "server/admin/pin_upgrade.h"

#include "base/status_macros.h"
#include "server/common/log.h"
#include "server/compile/await_answers.h"

namespace shadercache {
namespace {

constexpr char kPinsUpgradedRow[] = "pins-upgraded";
constexpr std::chrono::milliseconds kPauseBetweenPasses = std::chrono::minutes(1);
// Enough to keep the workers busy, and to give a fleet's log few lines.
constexpr size_t kPinsPerUpgradeStep = 256;

}  // namespace

PinUpgrade::PinUpgrade(const TieredCache& cache, Dispatcher& dispatcher)
    : cache_(cache), dispatcher_(dispatcher) {
  thread_.Start(
      [this] { return UpgradeAll().ok() ? std::chrono::days(365) : kPauseBetweenPasses; });
}

void PinUpgrade::Stop() {
  stopping_.request_stop();
  thread_.Stop();
}

absl::Status PinUpgrade::UpgradeAll() {
  DataFolder& data = cache_.local().data();
  if (!data.journal().Get(kPinsUpgradedRow).empty()) return absl::OkStatus();
  bool is_whole = !cache_.remote().is_behind();
  const std::vector<v1::Pin> pins = data.pins().List();
  if (is_whole && pins.empty()) return absl::OkStatus();
  for (const v1::Pin& pin : pins) {
    const std::vector<Digest> keys = data.pins().KeysOf(pin);
    for (size_t first = 0; first < keys.size(); first += kPinsPerUpgradeStep) {
      is_whole = Upgrade(pin, std::span(keys).subspan(
                                  first, std::min(kPinsPerUpgradeStep, keys.size() - first)))
                     .ok() &&
                 is_whole;
      if (stopping_.stop_requested()) return absl::CancelledError();
    }
  }
  if (!is_whole || cache_.remote().is_behind()) return absl::UnavailableError("some pins are left");
  return data.journal().Write({{kPinsUpgradedRow, "+"}});
}

absl::Status PinUpgrade::Upgrade(const v1::Pin& pin, std::span<const Digest> keys) {
  std::vector<Digest> old_keys;
  std::vector<CompileRequest> requests;
  for (const Digest& key : keys) {
    std::optional<internal::Entry> entry = cache_.local().Read(key);
    if (!entry) entry = cache_.remote().Peek(key);
    if (!entry || entry->has_refusal() || entry->made_with_prover()) continue;
    old_keys.push_back(key);
    requests.push_back({RequestOf(*entry, NearestToolchain(cache_.tools(), *entry)), entry->name(),
                        pin.project()});
    requests.back().shader.requester.project = IdOfProject(pin.project());
  }

  absl::Status status;
  internal::PinnedKeys rebuilt;
  rebuilt.set_project(pin.project());
  rebuilt.set_name(pin.name());
  std::vector<Digest> replaced;
  const std::vector<Answer> answers =
      AwaitAnswers(dispatcher_, std::move(requests), stopping_.get_token());
  for (size_t i = 0; i < answers.size(); ++i) {
    const Answer& answer = answers[i];
    const absl::Status error = !answer.error.ok() || cache_.local().Peek(answer.found.key())
                                   ? answer.error
                                   : absl::UnavailableError("the store cannot take it");
    if (error.ok()) {
      rebuilt.add_keys(answer.found.key().bytes());
      rebuilt.add_supporting_keys(answer.found.target->key().bytes());
      replaced.push_back(old_keys[i]);
    } else if (!absl::IsCancelled(error)) {
      LogWarning("a pinned shader cannot be rebuilt, and its pin stays on the old entry",
                 {{"pin", pin.name()}, {"key", old_keys[i].hex()}, {"error", error.message()}});
    }
    if (absl::IsUnavailable(error) || absl::IsResourceExhausted(error)) status = error;
  }
  PinSet& pins = cache_.local().data().pins();
  // The pin may have been removed meanwhile.
  if (replaced.empty() ||
      std::ranges::count(pins.PinsOn(replaced.front()), PinId::Of(pin.project(), pin.name())) == 0)
    return status;
  RETURN_IF_ERROR(pins.Add(rebuilt, Origin::kThisDaemon));
  RETURN_IF_ERROR(pins.RemoveKeys(pin, replaced));
  LogInfo("rebuilt pinned shaders", {{"pin", pin.name()}, {"shaders", replaced.size()}});
  status.Update(cache_.local().store().RequeueUnpinned());
  return status;
}

}  // namespace shadercache
