#include "server/fleet/pin_history.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "server/cache/pins.h"
#include "storage/note_names.h"

namespace shadercache {
namespace {

uint64_t NumberAt(const std::string& digits, size_t i) {
  return std::stoull(digits.substr(16 * i, 16), nullptr, 16);
}

// Its notes are named by a pin and a line.
std::string PinningsOf(const std::string& key, const internal::LogPosition& place) {
  return absl::StrCat("fleet/pinned/", Digits(place.log()), key);
}

// Its notes are named by a line.
std::string UnpinningsOf(const PinId& pin, const internal::LogPosition& place) {
  return absl::StrCat("fleet/unpinned/", Digits(place.log()), Digits(pin.project),
                      Digits(pin.name));
}

}  // namespace

absl::Status NotePinning(Ledger& ledger, const internal::PinnedKeys& pinned,
                         const internal::LogPosition& place) {
  const PinId pin = IdOf(pinned.project(), pinned.name());
  const std::string name =
      absl::StrCat(Digits(pin.project), Digits(pin.name), Digits(place.number()));
  for (const std::string& key : pinned.keys()) {
    ASSIGN_OR_RETURN(const std::vector<PinId> pins, PinsAt(ledger, Digest::Trusted(key), place));
    if (std::ranges::count(pins, pin) == 0)
      RETURN_IF_ERROR(ledger.SetNote(PinningsOf(key, place) + name, "+"));
  }
  return absl::OkStatus();
}

absl::Status NoteUnpinning(Ledger& ledger, const v1::Pin& pin, const internal::LogPosition& place) {
  return ledger.SetNote(
      UnpinningsOf(IdOf(pin.project(), pin.name()), place) + Digits(place.number()), "-");
}

absl::StatusOr<std::vector<PinId>> PinsAt(const Ledger& ledger, const Digest& key,
                                          const internal::LogPosition& place) {
  ASSIGN_OR_RETURN(const Ledger::Notes pinnings, ledger.ListNotes(PinningsOf(key.bytes(), place)));
  std::vector<PinId> pins;
  for (const auto& [name, mark] : pinnings) {
    const PinId pin{NumberAt(name, 0), NumberAt(name, 1)};
    const uint64_t since = NumberAt(name, 2);
    ASSIGN_OR_RETURN(const Ledger::Notes ends,
                     ledger.ListNotes(UnpinningsOf(pin, place), Digits(since), 1));
    if (since < place.number() && (ends.empty() || NumberAt(ends[0].first, 0) >= place.number()))
      pins.push_back(pin);
  }
  return pins;
}

}  // namespace shadercache
