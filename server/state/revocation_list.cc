#include "server/state/revocation_list.h"

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr size_t kLinesPerPage = 4096;

v1::Invalidation ParseLine(const std::pair<std::string, std::string>& row) {
  v1::Invalidation line;
  line.ParseFromString(row.second);
  line.set_number(ParseHex(row.first));
  return line;
}

internal::Directive DirectiveOf(const v1::Invalidation& ban) {
  internal::Directive directive;
  *directive.mutable_withdrawal() = ban;
  directive.mutable_withdrawal()->clear_number();
  return directive;
}

}  // namespace

RevocationList::RevocationList(Journal& journal, Outbox& outbox, uint64_t lines_kept)
    : journal_(journal),
      outbox_(outbox),
      lines_kept_(lines_kept),
      head_(ParseHex(journal.Get(kHeadRow))) {
  const uint64_t migrated = ParseHex(journal.Get(kMigratedRow));
  const WriterLock lock(index_mutex_);
  for (const auto& row : journal.List(kLinePrefix)) {
    const v1::Invalidation line = ParseLine(row);
    if (IsBan(line) || line.number() > migrated) PutIntoForce(line);
  }
}

std::optional<Revocation> RevocationList::Find(const Digest& key,
                                               const internal::Entry& entry) const {
  const ReaderLock lock(index_mutex_);
  // A source's entry of version 0.1 is a copy of its target, and goes with that too.
  for (const Digest& name :
       {key, entry.has_reference() ? Digest::Trusted(entry.target().key()) : key}) {
    for (const auto* purges : {&purged_by_key_, &purged_by_filter_}) {
      if (const auto purge = purges->find(name);
          purge != purges->end() && purge->second > entry.stored_after())
        return Revocation{Revocation::Kind::kPurged, "it was purged"};
    }
  }
  const ModulePair modules(NameOf(entry.candidate().digest()), NameOf(entry.reference().digest()));
  if (const auto ban = wrong_.find(modules); ban != wrong_.end())
    return Revocation{Revocation::Kind::kWrong, ban->second};
  if (const auto ban = unproved_.find(modules); ban != unproved_.end())
    return Revocation{Revocation::Kind::kUnproved, ban->second};
  return std::nullopt;
}

bool RevocationList::IsBanned(const Digest& artifact) const {
  const ReaderLock lock(index_mutex_);
  return wrong_artifacts_.contains(artifact);
}

// Returns false for a ban that is in force already.
bool RevocationList::PutIntoForce(const v1::Invalidation& line) {
  const Digest reference = Digest::Trusted(line.reference());
  bool is_new = true;
  if (line.has_wrong()) {
    wrong_artifacts_.insert(NameOf(line.wrong()));
    is_new = wrong_.try_emplace({NameOf(line.wrong()), reference}, line.reason()).second;
  } else if (line.has_unproved()) {
    is_new = unproved_.try_emplace({NameOf(line.unproved()), reference}, line.reason()).second;
  } else if (const std::optional<Digest> key = Digest::FromBytes(line.key());
             key && IsPurge(line)) {
    (line.swept() ? purged_by_filter_ : purged_by_key_)[*key] = line.number();
  }
  if (is_new) ++version_;
  return is_new;
}

absl::Status RevocationList::Add(std::vector<v1::Invalidation> lines, Origin origin) {
  const MutexLock lock(write_mutex_);
  {
    const WriterLock index_lock(index_mutex_);
    std::erase_if(lines, [this](const v1::Invalidation& line) ABSL_EXCLUSIVE_LOCKS_REQUIRED(
                             index_mutex_) { return IsBan(line) && !PutIntoForce(line); });
  }
  const absl::Status status = Record(lines, origin);
  for (v1::Invalidation& line : lines) {
    if (!status.ok() && IsBan(line)) unrecorded_.emplace_back(std::move(line), origin);
  }
  is_behind_ = !unrecorded_.empty();
  return status;
}

void RevocationList::Retry() {
  const MutexLock lock(write_mutex_);
  while (!unrecorded_.empty() &&
         Record({unrecorded_.front().first}, unrecorded_.front().second).ok())
    unrecorded_.erase(unrecorded_.begin());
  is_behind_ = !unrecorded_.empty();
}

absl::Status RevocationList::Record(std::vector<v1::Invalidation> lines, Origin origin) {
  if (lines.empty()) return absl::OkStatus();
  Journal::Changes changes;
  std::vector<internal::Directive> directives;
  uint64_t number = head_;
  for (v1::Invalidation& line : lines) {
    if (line.has_wrong()) directives.push_back(DirectiveOf(line));
    line.set_number(++number);
    changes[kLinePrefix + SortableHex(number)] = line.SerializeAsString();
  }
  changes[kHeadRow] = SortableHex(number);
  RETURN_IF_ERROR(outbox_.Commit(std::move(changes), directives, origin));
  {
    const WriterLock lock(index_mutex_);
    for (const v1::Invalidation& line : lines) PutIntoForce(line);
    head_ = number;
  }
  // The lines stand whatever comes of this, and the next call trims what is left.
  Trim().IgnoreError();
  return absl::OkStatus();
}

// The other lines stay for good, since packs are checked against them.
absl::Status RevocationList::Trim() {
  const uint64_t from = ParseHex(journal_.Get(kTrimmedRow));
  const uint64_t through = head_ - std::min<uint64_t>(head_, lines_kept_);
  if (through <= from) return absl::OkStatus();
  Journal::Changes changes;
  std::vector<v1::Invalidation> trimmed;
  for (const auto& row : journal_.List(kLinePrefix, SortableHex(from), through - from)) {
    v1::Invalidation line = ParseLine(row);
    if (!line.swept() || line.number() > through) continue;
    changes[kLinePrefix + row.first] = std::nullopt;
    trimmed.push_back(std::move(line));
  }
  if (trimmed.empty()) return absl::OkStatus();
  changes[kTrimmedRow] = SortableHex(through);
  RETURN_IF_ERROR(journal_.Write(changes));
  const WriterLock lock(index_mutex_);
  for (const v1::Invalidation& line : trimmed) {
    const auto sweep = purged_by_filter_.find(Digest::Trusted(line.key()));
    if (sweep != purged_by_filter_.end() && sweep->second == line.number())
      purged_by_filter_.erase(sweep);
  }
  return absl::OkStatus();
}

v1::ListInvalidationsResponse RevocationList::Read(uint64_t after) const {
  v1::ListInvalidationsResponse page;
  page.set_incomplete(is_behind_);
  page.set_invalidation_head(head_);
  for (const auto& row : journal_.List(kLinePrefix, SortableHex(after), kLinesPerPage)) {
    if (ParseHex(row.first) <= page.invalidation_head()) *page.add_invalidations() = ParseLine(row);
  }
  // After the lines, so that it covers any that were trimmed meanwhile.
  page.set_trimmed_through(ParseHex(journal_.Get(kTrimmedRow)));
  return page;
}

absl::Status RevocationList::AnnounceBans() {
  std::vector<internal::Directive> directives;
  for (const auto& row : journal_.List(kLinePrefix)) {
    if (const v1::Invalidation line = ParseLine(row); line.has_wrong())
      directives.push_back(DirectiveOf(line));
  }
  return outbox_.Commit({}, directives);
}

}  // namespace shadercache
