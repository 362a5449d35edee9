#include "server/state/pin_set.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"
#include "server/state/row_names.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

// The project is in hex, which sorts as its text does and cannot hold the slash.
std::string RowOfPin(const v1::Pin& pin) {
  return row_names::kPinPrefix + absl::BytesToHexString(pin.project()) + "/" + pin.name();
}

PinId IdOf(const v1::Pin& pin) { return PinId::Of(pin.project(), pin.name()); }

std::string BatchPrefixOf(const v1::Pin& pin) {
  return row_names::kPinnedKeysPrefix + SortableHex(IdOf(pin).project) +
         SortableHex(IdOf(pin).name) + "/";
}

// The first key tells apart the batches of one write.
std::string RowOfBatch(const v1::Pin& pin, const internal::PinnedKeys& batch, uint64_t sequence) {
  return BatchPrefixOf(pin) + SortableHex(sequence) + AllKeysOf(batch).front().hex().substr(0, 16);
}

v1::Pin PinNamed(const std::string& project, const std::string& name) {
  v1::Pin pin;
  pin.set_project(project);
  pin.set_name(name);
  return pin;
}

internal::Directive DirectiveToPin(const v1::Pin& pin, const internal::PinnedKeys& batch) {
  internal::Directive directive;
  *directive.mutable_pin() = batch;
  directive.mutable_pin()->set_project(pin.project());
  directive.mutable_pin()->set_name(pin.name());
  return directive;
}

}  // namespace

std::vector<Digest> AllKeysOf(const internal::PinnedKeys& pinned) {
  std::vector<Digest> keys;
  for (const auto* list : {&pinned.keys(), &pinned.supporting_keys()}) {
    for (const std::string& key : *list) keys.push_back(Digest::Trusted(key));
  }
  return keys;
}

PinSet::PinSet(Journal& journal, Outbox& outbox) : journal_(journal), outbox_(outbox) {
  for (const v1::Pin& pin : List()) {
    for (const auto& [row, batch] : BatchesOf(pin)) Index(IdOf(pin), batch, true);
  }
}

std::map<std::string, internal::PinnedKeys> PinSet::BatchesOf(const v1::Pin& pin) const {
  std::map<std::string, internal::PinnedKeys> batches;
  const std::string prefix = BatchPrefixOf(pin);
  for (const auto& [name, bytes] : journal_.List(prefix))
    batches[prefix + name].ParseFromString(bytes);
  return batches;
}

void PinSet::Index(const PinId& pin, const internal::PinnedKeys& batch, bool is_pinned) {
  const MutexLock lock(index_mutex_);
  for (const Digest& key : AllKeysOf(batch)) {
    auto& pins = pins_by_key_[key];
    pins.erase(std::remove(pins.begin(), pins.end(), pin), pins.end());
    if (is_pinned) pins.push_back(pin);
    if (pins.empty()) pins_by_key_.erase(key);
  }
}

absl::Status PinSet::Add(const internal::PinnedKeys& pinned, Origin origin) {
  const MutexLock lock(write_mutex_);
  v1::Pin pin = PinNamed(pinned.project(), pinned.name());
  pin.set_made_at(UnixSeconds());
  pin.MergeFromString(journal_.Get(RowOfPin(pin)));

  absl::flat_hash_set<std::string> seen;
  const auto is_new = [&](const std::string& key) {
    return seen.insert(key).second &&
           std::ranges::count(PinsOn(Digest::Trusted(key)), IdOf(pin)) == 0;
  };
  internal::PinnedKeys batch;
  for (const std::string& key : pinned.keys()) {
    if (is_new(key)) batch.add_keys(key);
  }
  for (const std::string& key : pinned.supporting_keys()) {
    if (is_new(key)) batch.add_supporting_keys(key);
  }
  if (batch.ByteSizeLong() == 0) return absl::OkStatus();

  pin.set_shaders(pin.shaders() + batch.keys_size());
  RETURN_IF_ERROR(
      outbox_.Commit({{RowOfPin(pin), pin.SerializeAsString()},
                      {RowOfBatch(pin, batch, journal_.sequence()), batch.SerializeAsString()}},
                     std::array{DirectiveToPin(pin, batch)}, origin));
  Index(IdOf(pin), batch, true);
  return absl::OkStatus();
}

absl::StatusOr<v1::Pin> PinSet::Remove(const std::string& project, const std::string& name,
                                       Origin origin) {
  const MutexLock lock(write_mutex_);
  v1::Pin pin = PinNamed(project, name);
  const std::string stored = journal_.Get(RowOfPin(pin));
  if (stored.empty())
    return absl::NotFoundError("there is no such pin; \"pin --list\" has each with its project");
  pin.ParseFromString(stored);

  const auto batches = BatchesOf(pin);
  Journal::Changes changes = {{RowOfPin(pin), std::nullopt}};
  for (const auto& [row, batch] : batches) changes[row] = std::nullopt;
  internal::Directive directive;
  *directive.mutable_unpin() = pin;
  RETURN_IF_ERROR(outbox_.Commit(std::move(changes), std::array{directive}, origin));
  for (const auto& [row, batch] : batches) Index(IdOf(pin), batch, false);
  return pin;
}

absl::Status PinSet::RemoveKeys(const v1::Pin& pin, std::span<const Digest> keys) {
  const MutexLock lock(write_mutex_);
  const absl::flat_hash_set<Digest> unwanted(keys.begin(), keys.end());
  Journal::Changes changes;
  internal::PinnedKeys removed;
  for (auto& [row, batch] : BatchesOf(pin)) {
    internal::PinnedKeys kept = batch;
    kept.clear_keys();
    for (const std::string& key : batch.keys())
      (unwanted.contains(Digest::Trusted(key)) ? removed : kept).add_keys(key);
    if (kept.keys_size() == batch.keys_size()) continue;
    changes[row] =
        kept.ByteSizeLong() == 0 ? std::nullopt : std::optional(kept.SerializeAsString());
  }
  if (changes.empty()) return absl::OkStatus();
  v1::Pin stored;
  stored.ParseFromString(journal_.Get(RowOfPin(pin)));
  stored.set_shaders(stored.shaders() - removed.keys_size());
  changes[RowOfPin(pin)] = stored.SerializeAsString();
  RETURN_IF_ERROR(journal_.Write(changes));
  Index(IdOf(pin), removed, false);
  return absl::OkStatus();
}

bool PinSet::Contains(const Digest& key) const {
  const MutexLock lock(index_mutex_);
  return pins_by_key_.contains(key);
}

std::vector<PinId> PinSet::PinsOn(const Digest& key) const {
  const MutexLock lock(index_mutex_);
  const auto found = pins_by_key_.find(key);
  if (found == pins_by_key_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

std::vector<v1::Pin> PinSet::List() const {
  std::vector<v1::Pin> pins;
  for (const auto& [name, bytes] : journal_.List(row_names::kPinPrefix))
    pins.emplace_back().ParseFromString(bytes);
  return pins;
}

std::vector<Digest> PinSet::KeysOf(const v1::Pin& pin) const {
  std::vector<Digest> keys;
  for (const auto& [row, batch] : BatchesOf(pin)) {
    for (const std::string& key : batch.keys()) keys.push_back(Digest::Trusted(key));
  }
  return keys;
}

absl::Status PinSet::AnnounceAll() {
  const MutexLock lock(write_mutex_);
  std::vector<internal::Directive> directives;
  for (const v1::Pin& pin : List()) {
    for (const auto& [row, batch] : BatchesOf(pin))
      directives.push_back(DirectiveToPin(pin, batch));
  }
  return outbox_.Commit({}, directives);
}

Journal::Changes PinSet::RowsOf(const v1::Pin& pin, std::span<const Digest> keys) {
  v1::Pin counted = pin;
  counted.set_shaders(keys.size());
  Journal::Changes rows = {{RowOfPin(pin), counted.SerializeAsString()}};
  for (size_t first = 0; first < keys.size(); first += kMaxBatchItems) {
    internal::PinnedKeys batch;
    for (size_t i = first; i < std::min(keys.size(), first + kMaxBatchItems); ++i)
      batch.add_keys(keys[i].bytes());
    rows[RowOfBatch(pin, batch, 0)] = batch.SerializeAsString();
  }
  return rows;
}

}  // namespace shadercache
