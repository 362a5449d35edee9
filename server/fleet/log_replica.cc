#include "server/fleet/log_replica.h"

#include "base/status_macros.h"
#include "server/cache/purge.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr char kReplicaEndRow[] = "fleet/replica-end";
constexpr char kReplicaPrefix[] = "fleet/replica/";

Journal::Changes RowsOfLines(const LogReplica::Lines& lines, const internal::LogPosition& end) {
  Journal::Changes rows = {{kReplicaEndRow, end.SerializeAsString()}};
  for (const auto& [number, directive] : lines)
    rows[kReplicaPrefix + SortableHex(number)] = directive.SerializeAsString();
  return rows;
}

template <typename Named>
PinId PinIdIn(const Named& named) {
  return PinId::Of(named.project(), named.name());
}

}  // namespace

LogReplica::LogReplica(Journal& journal) : journal_(journal) {
  const WriterLock lock(mutex_);
  end_.ParseFromString(journal.Get(kReplicaEndRow));
  Index(LinesAfter(0));
}

internal::LogPosition LogReplica::end() const {
  const ReaderLock lock(mutex_);
  return end_;
}

LogReplica::Lines LogReplica::LinesAfter(uint64_t number) const {
  Lines lines;
  for (const auto& [name, bytes] : journal_.List(kReplicaPrefix, SortableHex(number)))
    lines[ParseHex(name)].ParseFromString(bytes);
  return lines;
}

absl::Status LogReplica::Append(const Lines& lines) {
  if (lines.empty()) return absl::OkStatus();
  internal::LogPosition new_end = end();
  new_end.set_number(lines.rbegin()->first);
  RETURN_IF_ERROR(journal_.Write(RowsOfLines(lines, new_end)));
  const WriterLock lock(mutex_);
  end_ = new_end;
  Index(lines);
  return absl::OkStatus();
}

absl::Status LogReplica::Replace(const Lines& lines, const internal::LogPosition& end) {
  Journal::Changes changes = RowsOfLines(lines, end);
  for (const auto& [name, bytes] : journal_.List(kReplicaPrefix)) {
    // A row that stays as it is need not be written again.
    if (const auto [change, is_gone] = changes.try_emplace(kReplicaPrefix + name);
        !is_gone && change->second == bytes)
      changes.erase(change);
  }
  RETURN_IF_ERROR(journal_.Write(changes));
  const WriterLock lock(mutex_);
  end_ = end;
  purges_.clear();
  purges_by_key_.clear();
  pinned_.clear();
  unpinned_.clear();
  Index(lines);
  return absl::OkStatus();
}

void LogReplica::Index(const Lines& lines) {
  for (const auto& [number, directive] : lines) {
    if (directive.has_unpin()) unpinned_[PinIdIn(directive.unpin())].insert(number);
    for (const Digest& key : AllKeysOf(directive.pin()))
      pinned_[key].emplace_back(PinIdIn(directive.pin()), number);
    if (!directive.has_purge()) continue;
    const auto& keys = directive.purge().request().keys();
    for (const std::string& key : keys)
      purges_by_key_[Digest::Trusted(key)].push_back(purges_.size());
    if (keys.empty()) purges_by_key_[Digest()].push_back(purges_.size());
    internal::PurgeRule& rule = purges_.emplace_back(directive.purge());
    rule.clear_invalidations();
    rule.mutable_position()->set_log(end_.log());
    rule.mutable_position()->set_number(number);
  }
}

bool LogReplica::IsPurged(const Digest& key, const internal::Entry& entry) const {
  const ReaderLock lock(mutex_);
  for (const Digest& name : std::set{key, TargetOf(entry), Digest()}) {
    const auto indices = purges_by_key_.find(name);
    if (indices == purges_by_key_.end()) continue;
    for (const size_t index : indices->second) {
      if (TakesLocked(purges_[index], key, entry)) return true;
    }
  }
  return false;
}

bool LogReplica::Takes(const internal::PurgeRule& rule, const Digest& key,
                       const internal::Entry& entry) const {
  const ReaderLock lock(mutex_);
  return TakesLocked(rule, key, entry);
}

bool LogReplica::TakesLocked(const internal::PurgeRule& rule, const Digest& key,
                             const internal::Entry& entry) const {
  const v1::PurgeRequest& request = rule.request();
  if ((request.has_project() && entry.project() != request.project()) ||
      !MatchesPurge(rule, key, entry, IsAlias(entry) ? nullptr : &entry, /*by_one_clock=*/false))
    return false;
  const auto history = pinned_.find(key);
  if (history == pinned_.end()) return true;
  std::vector<PinId> pins;
  const uint64_t purged_at = rule.position().number();
  for (const auto& [pin, since] : history->second) {
    const auto removals = unpinned_.find(pin);
    const bool was_removed =
        removals != unpinned_.end() &&
        removals->second.upper_bound(since) != removals->second.lower_bound(purged_at);
    if (since < purged_at && !was_removed) pins.push_back(pin);
  }
  return !PinsProtect(pins, request);
}

LogReplica::Lines Compact(LogReplica::Lines lines) {
  std::map<PinId, uint64_t> last_removal;
  for (const auto& [number, directive] : lines) {
    if (directive.has_unpin()) last_removal[PinIdIn(directive.unpin())] = number;
  }
  std::set<std::string> withdrawn;
  std::set<std::pair<PinId, std::string>> pinned;
  // Takes the repeated keys out of a pin's line, and says whether the line is still needed.
  const auto is_needed = [&](uint64_t number, internal::Directive& directive) {
    if (directive.has_withdrawal())
      return withdrawn
          .insert(directive.withdrawal().wrong().sha256() + directive.withdrawal().reference())
          .second;
    // The last one stays, for a daemon that has the pin and has been away since.
    if (directive.has_unpin()) return number == last_removal[PinIdIn(directive.unpin())];
    if (!directive.has_pin()) return true;
    internal::PinnedKeys& pin = *directive.mutable_pin();
    if (number < last_removal[PinIdIn(pin)]) return false;
    for (auto* keys : {pin.mutable_keys(), pin.mutable_supporting_keys()}) {
      const auto is_repeated = [&](const std::string& key) {
        return !pinned.emplace(PinIdIn(pin), key).second;
      };
      keys->erase(std::remove_if(keys->begin(), keys->end(), is_repeated), keys->end());
    }
    return !AllKeysOf(pin).empty();
  };
  for (auto line = lines.begin(); line != lines.end();)
    line = is_needed(line->first, line->second) ? std::next(line) : lines.erase(line);
  return lines;
}

}  // namespace shadercache
