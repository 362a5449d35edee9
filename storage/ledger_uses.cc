// The part of the ledger that decides what is evicted: uses, lines and pins.

#include <bit>

#include "base/status_macros.h"
#include "storage/ledger.h"
#include "storage/ledger_rows.h"

namespace shadercache {
namespace {

using namespace rows;

constexpr uint64_t kPinOverhead = 112;

Use DecodeUse(const std::string& bytes) {
  Use use{Unpack(bytes, 0), Unpack(bytes, 1), std::bit_cast<double>(Unpack(bytes, 2))};
  for (size_t i = 3; i < bytes.size() / 8; ++i) use.projects.push_back(Unpack(bytes, i));
  return use;
}

std::string PlaceOf(const Use& use) {
  return (use.asked_at == 0 ? kPrewarmed : kAsked) + Pack({use.clock});
}

std::string Encode(const PinId& pin) { return Pack({pin.project, pin.name}); }

}  // namespace

absl::StatusOr<std::vector<Ledger::Place>> Ledger::Front(Line line, uint64_t clock,
                                                         size_t limit) const {
  const std::string table = {line == Line::kAsked ? kAsked : kPrewarmed};
  std::vector<Place> places;
  RETURN_IF_ERROR(
      database_.Scan(table, table + Pack({clock}), [&](const auto& place, const auto& value) {
        places.push_back(
            {Unpack(place.substr(1), 0), Unpack(value, Digest::kSize / 8), DigestAt(value, 0)});
        return places.size() < limit;
      }));
  return places;
}

absl::StatusOr<std::optional<Use>> Ledger::UseOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kUse, key)));
  return bytes.empty() ? std::nullopt : std::optional(DecodeUse(bytes));
}

absl::Status Ledger::ListUses(const std::function<bool(const Digest&, const Use&)>& visit) const {
  return database_.Scan({kUse}, {kUse}, [&](const auto& key, const auto& value) {
    return visit(DigestAt(key, 1), DecodeUse(value));
  });
}

void Ledger::SetUse(const Digest& key, const Use& use) {
  std::string bytes = Pack({use.clock, use.asked_at, std::bit_cast<uint64_t>(use.heat)});
  for (const ProjectId project : use.projects) bytes += Pack({project});
  changes_[Key(kUse, key)] = std::move(bytes);
}

void Ledger::LeaveLine(const Use& use) {
  if (use.clock != 0) changes_[PlaceOf(use)] = std::nullopt;
}

absl::Status Ledger::JoinLine(const Digest& key, Use& use) {
  ASSIGN_OR_RETURN(const std::string pins, Get(Key(kPins, key)));
  use.clock = pins.empty() ? Tick() : 0;
  if (pins.empty()) changes_[PlaceOf(use)] = key.bytes() + Pack({use.asked_at});
  return absl::OkStatus();
}

absl::Status Ledger::AddVisits(const Digest& key, Use use, const Visits& visits, uint64_t now) {
  const Use before = use;
  if (use.Add(visits, now)) {
    LeaveLine(before);
    RETURN_IF_ERROR(JoinLine(key, use));
  }
  SetUse(key, use);
  return absl::OkStatus();
}

absl::Status Ledger::Visit(const Digest& key, const Visits& visits, uint64_t now) {
  ASSIGN_OR_RETURN(const std::optional<Use> use, UseOf(key));
  return use ? AddVisits(key, *use, visits, now) : absl::OkStatus();
}

absl::Status Ledger::ReplaceUse(const Digest& key, Use use) {
  ASSIGN_OR_RETURN(const std::optional<Use> before, UseOf(key));
  if (!before) return absl::OkStatus();
  LeaveLine(*before);
  RETURN_IF_ERROR(JoinLine(key, use));
  SetUse(key, use);
  return absl::OkStatus();
}

absl::Status Ledger::ForgetProject(const Digest& key, ProjectId project) {
  ASSIGN_OR_RETURN(std::optional<Use> use, UseOf(key));
  if (!use) return absl::OkStatus();
  auto& projects = use->projects;
  projects.erase(std::remove(projects.begin(), projects.end(), project), projects.end());
  SetUse(key, *use);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<PinId>> Ledger::PinsOn(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kPins, key)));
  std::vector<PinId> pins(bytes.size() / 16);
  for (size_t i = 0; i < pins.size(); ++i)
    pins[i] = {Unpack(bytes, 2 * i), Unpack(bytes, 2 * i + 1)};
  return pins;
}

absl::StatusOr<std::vector<Digest>> Ledger::KeysUnder(const PinId& pin, size_t limit) const {
  return ListDigests(kPinned + Encode(pin), limit);
}

absl::StatusOr<bool> Ledger::SetPinned(const Digest& key, const PinId& pin, bool pinned) {
  ASSIGN_OR_RETURN(std::vector<PinId> pins, PinsOn(key));
  if ((std::erase(pins, pin) > 0) == pinned) return false;
  if (pinned) pins.push_back(pin);
  std::string bytes;
  for (const PinId& each : pins) bytes += Encode(each);
  changes_[Key(kPins, key)] = pins.empty() ? std::nullopt : std::optional(bytes);
  changes_[kPinned + Encode(pin) + key.bytes()] =
      pinned ? std::optional<std::string>("") : std::nullopt;
  totals_.bytes = pinned ? totals_.bytes + kPinOverhead : totals_.bytes - kPinOverhead;

  ASSIGN_OR_RETURN(std::optional<Use> use, UseOf(key));
  if (!use) return true;
  LeaveLine(*use);
  RETURN_IF_ERROR(JoinLine(key, *use));
  SetUse(key, *use);
  return true;
}

}  // namespace shadercache
