#include "server/cache/entry_cache.h"

#include <algorithm>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/identity/request_id.h"
#include "proto/size_limits.h"
#include "server/cache/catalogue.h"
#include "server/cache/evidence.h"
#include "server/cache/invalidation_log.h"
#include "server/cache/serving_policy.h"
#include "server/cache/source_entry.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

// So that a page of invalidations fits in a message.
constexpr size_t kMaxInvalidationReasonBytes = 600;

bool SameCandidate(const internal::Entry& one, const internal::Entry& other) {
  return one.candidate().digest().sha256() == other.candidate().digest().sha256();
}

// The original has been made anew under a ban, and the copy still has what was salvaged.
bool HasOutlived(const internal::Entry& copy, const internal::Entry& original) {
  return !original.has_candidate() && original.fault().has_wrong() &&
         original.fault().wrong().sha256() == copy.fault().wrong().sha256();
}

void LogUnlessAbsent(const absl::Status& status) {
  if (!status.ok() && !absl::IsNotFound(status)) {
    LogWarning("cannot read the store", {{"error", status.message()}});
  }
}

v1::Invalidation InvalidationOf(const Digest& key, const internal::Entry& entry) {
  v1::Invalidation invalidation;
  invalidation.set_key(key.bytes());
  invalidation.set_request_id(RequestIdOf(entry).bytes());
  invalidation.set_fingerprint(entry.fingerprint());
  return invalidation;
}

// What takes back all that was served under `key`, but for the modules of `entry`.
v1::Invalidation WithdrawalBy(const Digest& key, const internal::Entry& entry) {
  v1::Invalidation invalidation = InvalidationOf(key, entry);
  for (const internal::Variant* variant : {&entry.reference(), &entry.candidate()}) {
    if (variant->has_digest()) invalidation.add_still_served(variant->digest().sha256());
  }
  if (entry.fault().has_wrong()) {
    *invalidation.mutable_wrong() = entry.fault().wrong();
    invalidation.set_reference(entry.reference().digest().sha256());
  }
  const std::string& fault = entry.fault().reason();
  invalidation.set_reason(fault.empty() || fault.size() > kMaxInvalidationReasonBytes
                              ? "the entry was replaced"
                              : fault);
  return invalidation;
}

}  // namespace

Digest RequestIdOf(const internal::Entry& entry) {
  return RequestId(NameOf(entry.input()), Encode(FromProto(entry.options()).value_or(Options())));
}

EntryCache::EntryCache(uint64_t memory_bytes)
    : entries_(memory_bytes), large_modules_(2 * kMaxBlobBytes) {}

absl::StatusOr<std::unique_ptr<EntryCache>> EntryCache::Open(Store::Options options,
                                                             uint64_t memory_bytes) {
  std::unique_ptr<EntryCache> cache(new EntryCache(memory_bytes));
  options.on_eviction = [&entries = cache->entries_](const Digest& key) { entries.Erase(key); };
  options.on_repair = [](const absl::Status& status) {
    status.ok()
        ? LogWarning("the store was damaged, and has been repaired without what could not be read")
        : Log(LogLevel::kError, "the store is damaged, and cannot be repaired",
              {{"error", status.message()}});
  };
  ASSIGN_OR_RETURN(cache->store_, Store::Open(std::move(options)));
  cache->invalidation_head_ = cache->store_->log_head();
  cache->RetryWithdrawals();
  return cache;
}

CachedEntry EntryCache::Find(const Digest& key, Reach reach) {
  auto [cached, generation] = entries_.Get(key);
  if (cached == nullptr) {
    if (reach == Reach::kMemory) return nullptr;
    std::optional<internal::Compiled> stored = Read(key, /*whole=*/false);
    if (!stored) return nullptr;
    cached = std::make_shared<const ReadyEntry>(key, *stored, MayServeReference(stored->entry()));
    entries_.Fill(key, cached, cached->Footprint(), generation);
  }
  if (cached->has_large_module() && !HasLargeModules(cached->entry())) return nullptr;
  return cached;
}

// They are read only when downloaded, which is also when damage to them comes to light.
bool EntryCache::HasLargeModules(const internal::Entry& entry) {
  const auto has = [&](const internal::Variant& variant) {
    return !IsLarge(variant) || HasBlob(NameOf(variant.digest()));
  };
  return has(entry.reference()) && has(entry.candidate());
}

std::optional<internal::Compiled> EntryCache::FindWhole(const Digest& key) {
  return Read(key, /*whole=*/true);
}

std::optional<internal::Entry> EntryCache::Peek(const Digest& key) {
  std::optional<internal::Entry> entry = PeekStored(key);
  if (entry && bans_.Cover(*entry)) return std::nullopt;
  return entry;
}

std::optional<internal::Entry> EntryCache::PeekStored(const Digest& key) {
  const absl::StatusOr<Record> record = store_->Get(key);
  LogUnlessAbsent(record.status());
  internal::Entry entry;
  if (!record.ok() ||
      (record->kind != RecordKind::kShader && record->kind != RecordKind::kRefusal) ||
      !entry.ParseFromString(record->value))
    return std::nullopt;
  return entry;
}

std::optional<internal::Compiled> EntryCache::Read(const Digest& key, bool whole) {
  std::optional<internal::Entry> stored = Peek(key);
  if (!stored) return std::nullopt;
  internal::Compiled compiled;
  *compiled.mutable_entry() = *std::move(stored);
  const auto load = [&](const internal::Variant& variant, std::string& bytes) {
    if (!variant.has_digest() || (!whole && IsLarge(variant))) return true;
    absl::StatusOr<std::string> blob = store_->GetBlob(NameOf(variant.digest()));
    LogUnlessAbsent(blob.status());
    if (!blob.ok()) return false;
    bytes = *std::move(blob);
    return true;
  };
  const internal::Entry& entry = compiled.entry();
  if (!load(entry.candidate(), *compiled.mutable_candidate())) return std::nullopt;
  if ((whole || MayServeReference(entry)) &&
      !load(entry.reference(), *compiled.mutable_reference())) {
    return std::nullopt;
  }
  return compiled;
}

std::optional<v1::Invalidation> EntryCache::InvalidationFor(const Digest& key,
                                                            const internal::Entry& entry) {
  const std::optional<internal::Entry> earlier = PeekStored(key);
  // A wrong shader may have been served under any key, so one line takes it back from them all.
  const bool withdraws = bans_.LackFindingOf(entry) || (earlier && !SameCandidate(*earlier, entry));
  return withdraws ? std::optional(WithdrawalBy(key, entry)) : std::nullopt;
}

void EntryCache::Vet(internal::Compiled& compiled) const {
  const std::optional<std::string> reason = bans_.ReasonAgainst(compiled.entry());
  if (!reason) return;
  // What was salvaged can be banned, while the finding that led to it has yet to be recorded.
  const internal::Fault finding = compiled.entry().fault();
  const bool is_news = bans_.LackFindingOf(compiled.entry());
  RejectCandidate(*reason, compiled);
  if (is_news) *compiled.mutable_entry()->mutable_fault() = finding;
  // They were of the candidate.
  v1::Report& report = *compiled.mutable_entry()->mutable_report();
  report.clear_checks();
  report.clear_unchanged();
}

absl::Status EntryCache::Remember(Ledger& ledger, const v1::Invalidation& withdrawal,
                                  Maker maker) const {
  RETURN_IF_ERROR(RememberWithdrawal(ledger, withdrawal));
  if (maker == Maker::kAnotherDaemon) return absl::OkStatus();
  internal::Directive directive;
  *directive.mutable_withdrawal() = withdrawal;
  return outbox_.Announce(ledger, directive);
}

void EntryCache::ReplaceOutdatedCopies(const Digest& key, const internal::Compiled& compiled) {
  const absl::StatusOr<std::vector<Digest>> copies = store_->view().CopiesOf(key);
  if (!copies.ok()) return LogUnlessAbsent(copies.status());
  for (const Digest& copy : *copies) {
    const std::optional<internal::Entry> source = PeekStored(copy);
    if (!source || SameCandidate(*source, compiled.entry())) continue;
    if (HasOutlived(*source, compiled.entry())) continue;
    Amend(copy, *source, CopyForSource(*source, compiled)).IgnoreError();
  }
}

CachedEntry EntryCache::Put(const Digest& key, const internal::Compiled& compiled,
                            const std::string& input, const Asker& asker, Maker maker) {
  const internal::Entry& entry = compiled.entry();
  auto whole = std::make_shared<const ReadyEntry>(key, compiled, /*with_reference=*/true);
  const auto publish = [&](const absl::Status& stored) {
    // Pre-warming must not push out what engines use. And a copy that the store does not list would
    // not be replaced with its original.
    if (stored.ok() ? asker.is_farm : entry.has_target()) return entries_.Erase(key);
    KeepInMemory(MayServeReference(entry)
                     ? whole
                     : std::make_shared<const ReadyEntry>(key, compiled, /*with_reference=*/false));
  };
  Write(key, compiled, input, {.asker = asker}, maker, publish).IgnoreError();
  return whole;
}

absl::Status EntryCache::Amend(const Digest& key, const internal::Entry& before,
                               const internal::Compiled& after) {
  const auto is_unchanged = [&](const std::string& value) {
    internal::Entry stored;
    return stored.ParseFromString(value) &&
           stored.SerializeAsString() == before.SerializeAsString();
  };
  const auto publish = [&](const absl::Status& stored) {
    if (absl::IsAborted(stored)) return;
    const auto ready =
        std::make_shared<const ReadyEntry>(key, after, MayServeReference(after.entry()));
    const std::lock_guard lock(ban_mutex_);
    if (bans_.Cover(after.entry())) return entries_.Erase(key);
    entries_.Replace(key, ready, ready->Footprint());
  };
  const std::shared_ptr<const std::string> input = FindBlob(NameOf(before.input()));
  return Write(key, after, input == nullptr ? std::string() : *input, {.replaces = is_unchanged},
               Maker::kThisDaemon, publish);
}

absl::Status EntryCache::Write(const Digest& key, const internal::Compiled& compiled,
                               const std::string& input, Store::Circumstances circumstances,
                               Maker maker,
                               const std::function<void(const absl::Status&)>& publish) {
  const internal::Entry& entry = compiled.entry();
  const std::optional<v1::Invalidation> invalidation = InvalidationFor(key, entry);
  const bool is_new_ban = invalidation && invalidation->has_wrong() && Hide(*invalidation);
  // First, so that a crash cannot leave a withdrawn shader in a copy that nothing checks again. An
  // amendment that bans nothing may be out of date, and leaves the copies alone.
  if (!circumstances.replaces || is_new_ban) ReplaceOutdatedCopies(key, compiled);
  std::vector<Store::Blob> blobs;
  const auto keep = [&](const internal::Variant& variant, const std::string& bytes) {
    if (!variant.has_digest()) return;
    blobs.push_back({NameOf(variant.digest()), bytes});
    if (!IsLarge(variant)) return;
    large_modules_.Put(blobs.back().digest, std::make_shared<const std::string>(bytes),
                       bytes.size());
  };
  if (!entry.has_refusal() && !input.empty()) blobs.push_back({NameOf(entry.input()), input});
  keep(entry.reference(), compiled.reference());
  keep(entry.candidate(), compiled.candidate());

  if (invalidation) circumstances.log_line = invalidation->SerializeAsString();
  circumstances.copy_of = Digest::FromBytes(entry.target().key());
  circumstances.card = catalogue::CardOf(entry);
  circumstances.is_flagged = NextCheck(key, entry).has_value();
  const bool withdraws = invalidation && invalidation->has_wrong();
  circumstances.also = [&](Ledger& ledger) {
    if (maker == Maker::kThisDaemon) RETURN_IF_ERROR(outbox_.AddToBacklog(ledger, key));
    return withdraws ? Remember(ledger, *invalidation, maker) : absl::OkStatus();
  };
  std::unique_lock logging(log_mutex_, std::defer_lock);
  if (!circumstances.log_line.empty()) logging.lock();
  absl::Status stored =
      store_->Put(key, entry.has_refusal() ? RecordKind::kRefusal : RecordKind::kShader,
                  entry.SerializeAsString(), blobs, circumstances);
  if (!stored.ok()) {
    if (!absl::IsNotFound(stored) && !absl::IsAborted(stored))
      LogWarning("cannot store", {{"shader", entry.name()}, {"error", stored.message()}});
    // Another daemon's comes again through the fleet's log.
    if (withdraws && maker == Maker::kThisDaemon) unrecorded_.Add(*invalidation);
  }
  // Only now, or the sweep could remove this entry and its copies before they were replaced.
  if (is_new_ban) SweepFor(invalidation->wrong());
  // Another request's check may have banned it since it was vetted.
  if (bans_.Cover(entry)) SweepFor(entry.candidate().digest());
  publish(stored);
  if (logging) invalidation_head_ = store_->log_head();
  return stored;
}

void EntryCache::KeepInMemory(const CachedEntry& ready) {
  const std::lock_guard lock(ban_mutex_);
  if (bans_.Cover(ready->entry())) return entries_.Erase(ready->key());
  entries_.Put(ready->key(), ready, ready->Footprint());
}

void EntryCache::Ban(const v1::Invalidation& withdrawal) {
  if (Hide(withdrawal)) SweepFor(withdrawal.wrong());
}

bool EntryCache::Hide(const v1::Invalidation& withdrawal) {
  const std::lock_guard lock(ban_mutex_);
  const bool is_new = bans_.Add(withdrawal);
  if (is_new) ForgetBanned();
  return is_new;
}

void EntryCache::SweepFor(const v1::Digest& artifact) {
  large_modules_.Erase(NameOf(artifact));
  bans_.NoteUnswept(NameOf(artifact));
}

void EntryCache::ForgetBanned() {
  entries_.EraseIf([&](const ReadyEntry& ready) { return bans_.Cover(ready.entry()); });
}

absl::Status EntryCache::Withdraw(const v1::Invalidation& withdrawal, Maker maker) {
  Ban(withdrawal);
  const Digest original = Digest::Trusted(withdrawal.key());
  ASSIGN_OR_RETURN(std::vector<Digest> keys, store_->view().CopiesOf(original));
  keys.push_back(original);
  const std::lock_guard logging(log_mutex_);
  RETURN_IF_ERROR(store_->Change([&](Ledger& ledger) -> absl::Status {
    RETURN_IF_ERROR(Remember(ledger, withdrawal, maker));
    // Clients may have it though this daemon no longer does.
    ledger.AppendToLog(withdrawal.SerializeAsString());
    return EraseBanned(ledger, keys);
  }));
  invalidation_head_ = store_->log_head();
  return absl::OkStatus();
}

void EntryCache::RetryWithdrawals() {
  if (!knows_all_bans_ && bans_.Load(store_->view()).ok()) {
    const std::lock_guard lock(ban_mutex_);
    ForgetBanned();
    knows_all_bans_ = true;
  }
  for (const auto& [name, withdrawal] : unrecorded_.Copy()) {
    if (!Withdraw(withdrawal, Maker::kThisDaemon).ok()) return;
    unrecorded_.Remove(name);
  }
}

bool EntryCache::IsBanned(const Digest& key) {
  const std::optional<internal::Entry> entry = PeekStored(key);
  return entry && bans_.Cover(*entry);
}

absl::Status EntryCache::EraseBanned(Ledger& ledger, std::span<const Digest> keys) {
  for (const Digest& key : keys) {
    if (IsBanned(key)) RETURN_IF_ERROR(ledger.Erase(key, Fate::kPurged));
  }
  return absl::OkStatus();
}

absl::Status EntryCache::EraseBanned(std::span<const Digest> keys) {
  // Found first, so that writers do not wait for all that reading.
  std::vector<Digest> banned;
  std::ranges::copy_if(keys, std::back_inserter(banned),
                       [&](const Digest& key) { return IsBanned(key); });
  if (banned.empty()) return absl::OkStatus();
  return store_->Change([&](Ledger& ledger) { return EraseBanned(ledger, banned); });
}

absl::Status EntryCache::Purge(std::span<const std::pair<Digest, internal::Entry>> entries,
                               bool were_named) {
  const std::lock_guard logging(log_mutex_);
  RETURN_IF_ERROR(store_->Change([&](Ledger& ledger) {
    for (const auto& [key, entry] : entries) {
      v1::Invalidation invalidation = InvalidationOf(key, entry);
      invalidation.set_swept(!were_named);
      invalidation.set_reason("it was purged");
      ledger.AppendToLog(invalidation.SerializeAsString());
      RETURN_IF_ERROR(ledger.Erase(key, Fate::kPurged));
    }
    return absl::OkStatus();
  }));
  for (const auto& [key, entry] : entries) entries_.Erase(key);
  invalidation_head_ = store_->log_head();
  return TrimInvalidations(*store_);
}

std::vector<Digest> EntryCache::KeysByLastUse() {
  std::vector<std::pair<uint64_t, Digest>> uses;
  LogUnlessAbsent(store_->FlushTouches());
  LogUnlessAbsent(store_->view().ListUses([&](const Digest& key, const Use& use) {
    uses.emplace_back(use.clock, key);
    return true;
  }));
  std::ranges::sort(uses);
  std::vector<Digest> keys(uses.size());
  std::ranges::transform(uses, keys.begin(), [](const auto& use) { return use.second; });
  return keys;
}

absl::Status EntryCache::PutUpload(const Digest& digest, const std::string& data) {
  const Store::Blob blob{digest, data};
  return store_->Put(Digest::Of("shadercache upload 1\n" + digest.bytes()), RecordKind::kUpload, "",
                     {&blob, 1}, {});
}

bool EntryCache::HasAnyBlob(std::span<const Digest> digests) const {
  return std::ranges::any_of(digests, [&](const Digest& digest) { return HasBlob(digest); });
}

std::shared_ptr<const std::string> EntryCache::FindBlob(const Digest& digest) {
  if (auto recent = large_modules_.Get(digest).value) return recent;
  absl::StatusOr<std::string> blob = store_->GetBlob(digest);
  LogUnlessAbsent(blob.status());
  return blob.ok() ? std::make_shared<const std::string>(*std::move(blob)) : nullptr;
}

absl::StatusOr<v1::ListInvalidationsResponse> EntryCache::ListInvalidations(uint64_t after) const {
  const bool is_incomplete =
      !knows_all_bans_ || !unrecorded_.Copy().empty() || HasAnyBlob(bans_.Unswept());
  // First, so that an empty page means that there is no more up to there.
  const uint64_t head = invalidation_head();
  ASSIGN_OR_RETURN(v1::ListInvalidationsResponse page, ReadInvalidations(*store_, after));
  page.set_invalidation_head(head);
  page.set_incomplete(is_incomplete);
  return page;
}

}  // namespace shadercache
