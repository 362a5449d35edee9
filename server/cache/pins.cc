#include "server/cache/pins.h"

#include <absl/strings/escaping.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

constexpr char kFolder[] = "pin/";
constexpr size_t kKeysAtOnce = 1024;

// In hex, which sorts as the text does and cannot hold the slash.
std::string NoteOf(const v1::Pin& pin) {
  return kFolder + absl::BytesToHexString(pin.project()) + "/" + pin.name();
}

}  // namespace

PinId IdOf(const std::string& project, const std::string& name) {
  return {IdOfProject(project), StableHash(name)};
}

internal::Directive PinDirective(const std::string& project, const std::string& name,
                                 std::span<const Digest> keys) {
  internal::Directive directive;
  directive.mutable_pin()->set_project(project);
  directive.mutable_pin()->set_name(name);
  for (const Digest& key : keys) directive.mutable_pin()->add_keys(key.bytes());
  return directive;
}

absl::Status AddToPin(Ledger& ledger, const internal::PinnedKeys& pinned) {
  v1::Pin pin;
  pin.set_project(pinned.project());
  pin.set_name(pinned.name());
  pin.set_made_at(UnixSeconds());
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(NoteOf(pin)));
  pin.MergeFromString(note);
  for (const std::string& key : pinned.keys()) {
    ASSIGN_OR_RETURN(const bool is_new,
                     ledger.SetPinned(Digest::Trusted(key), IdOf(pin.project(), pin.name()), true));
    if (is_new) pin.set_shaders(pin.shaders() + 1);
  }
  return ledger.SetNote(NoteOf(pin), pin.SerializeAsString());
}

absl::Status MovePin(Ledger& ledger, const Outbox& outbox, const v1::Pin& named,
                     std::span<const std::pair<Digest, Digest>> moves) {
  std::vector<Digest> new_keys;
  for (const auto& [from, to] : moves) {
    ASSIGN_OR_RETURN(const bool was_pinned,
                     ledger.SetPinned(from, IdOf(named.project(), named.name()), false));
    if (was_pinned) new_keys.push_back(to);
  }
  if (new_keys.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(NoteOf(named)));
  v1::Pin pin = named;
  if (!note.empty()) pin.ParseFromString(note);
  pin.set_shaders(pin.shaders() - std::min<uint64_t>(pin.shaders(), new_keys.size()));
  RETURN_IF_ERROR(ledger.SetNote(NoteOf(pin), pin.SerializeAsString()));
  const internal::Directive directive = PinDirective(pin.project(), pin.name(), new_keys);
  RETURN_IF_ERROR(AddToPin(ledger, directive.pin()));
  return outbox.Announce(ledger, directive);
}

absl::Status PinBeside(Store& store, const Outbox& outbox, const std::string& project,
                       const std::string& name, const Digest& key) {
  return store.Change([&](Ledger& ledger) -> absl::Status {
    RETURN_IF_ERROR(ledger.SetPinned(key, IdOf(project, name), true).status());
    return outbox.Announce(ledger, PinDirective(project, name, std::span(&key, 1)));
  });
}

absl::StatusOr<v1::ListPinsResponse> ListPins(const Store& store) {
  ASSIGN_OR_RETURN(const Ledger::Notes notes, store.view().ListNotes(kFolder));
  v1::ListPinsResponse response;
  for (const auto& [name, note] : notes) {
    if (!response.add_pins()->ParseFromString(note)) return absl::DataLossError("a pin is damaged");
  }
  return response;
}

absl::StatusOr<v1::Pin> Unpin(Store& store, const Outbox& outbox, const v1::Pin& named) {
  ASSIGN_OR_RETURN(const std::string note, store.view().ReadNote(NoteOf(named)));
  v1::Pin pin;
  if (note.empty() || !pin.ParseFromString(note))
    return absl::NotFoundError("there is no such pin; \"pin --list\" has each with its project");
  const PinId id = IdOf(pin.project(), pin.name());
  for (bool more = true; more;) {
    RETURN_IF_ERROR(store.Change([&](Ledger& ledger) -> absl::Status {
      ASSIGN_OR_RETURN(const std::vector<Digest> keys, ledger.KeysUnder(id, kKeysAtOnce));
      for (const Digest& key : keys) RETURN_IF_ERROR(ledger.SetPinned(key, id, false).status());
      more = keys.size() == kKeysAtOnce;
      if (more) return absl::OkStatus();
      internal::Directive directive;
      *directive.mutable_unpin() = pin;
      RETURN_IF_ERROR(outbox.Announce(ledger, directive));
      return ledger.SetNote(NoteOf(pin), "");
    }));
  }
  return pin;
}

absl::Status AnnouncePins(Store& store, const Outbox& outbox) {
  ASSIGN_OR_RETURN(const v1::ListPinsResponse listed, ListPins(store));
  for (const v1::Pin& pin : listed.pins()) {
    ASSIGN_OR_RETURN(const std::vector<Digest> keys,
                     store.view().KeysUnder(IdOf(pin.project(), pin.name()), SIZE_MAX));
    for (size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
      const auto some = std::span(keys).subspan(first, std::min(kKeysAtOnce, keys.size() - first));
      RETURN_IF_ERROR(store.Change([&](Ledger& ledger) {
        return outbox.Announce(ledger, PinDirective(pin.project(), pin.name(), some));
      }));
    }
  }
  return absl::OkStatus();
}

}  // namespace shadercache
