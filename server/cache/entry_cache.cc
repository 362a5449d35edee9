#include "server/cache/entry_cache.h"

#include "base/status_macros.h"
#include "server/cache/entry_index.h"
#include "server/cache/evidence.h"
#include "server/cache/verdict.h"
#include "server/cache/withdrawal.h"
#include "server/common/log.h"
#include "server/state/row_names.h"
#include "shadercache/internal/farm.pb.h"
#include "storage/rows.h"

namespace shadercache {
namespace {

std::optional<internal::Entry> EntryIn(const Record& record) {
  internal::Entry entry;
  const bool is_entry = record.kind == RecordKind::kShader || record.kind == RecordKind::kRefusal;
  return is_entry && entry.ParseFromString(record.value) ? std::optional(std::move(entry))
                                                         : std::nullopt;
}

// Enough to withdraw an entry from clients' caches and packs after it has been evicted.
std::string SummaryOf(const Record& record) {
  const std::optional<internal::Entry> entry = EntryIn(record);
  if (!entry) return "";
  return rows::Pack({IdOfProject(entry->project())}) + RequestIdOf(*entry).bytes() +
         (entry->has_target() ? entry->target().key() + KeyOf(*entry).bytes() : "");
}

// The digests that follow the project in a summary.
enum SummaryField { kRequestIdField, kTargetField, kOwnKeyField };

std::optional<Digest> FieldOf(const std::string& summary, SummaryField field) {
  return Digest::FromBytes(summary.substr(
      std::min(summary.size(), sizeof(ProjectId) + field * Digest::kSize), Digest::kSize));
}

void LogUnlessAbsent(const absl::Status& status) {
  if (!status.ok() && !absl::IsNotFound(status))
    LogWarning("cannot read the store", {{"error", status.message()}});
}

ResolvedEntry Resolve(const Digest& key, const auto& find) {
  CachedEntry found = find(key);
  if (found == nullptr || !IsAlias(found->entry())) return {std::move(found)};
  return {find(TargetOf(found->entry())), std::move(found)};
}

}  // namespace

std::optional<Digest> BlobOfMetadataRow(const std::string& name, const std::string& value) {
  internal::Task task;
  if (!name.starts_with(row_names::kTaskPrefix) || !task.ParseFromString(value) ||
      !task.has_shader())
    return std::nullopt;
  return NameOf(task.shader().input().digest());
}

EntryCache::EntryCache(uint64_t memory_bytes)
    : entries_(memory_bytes), large_blobs_(3 * kMaxBlobBytes) {}

absl::StatusOr<std::unique_ptr<EntryCache>> EntryCache::Open(Store::Options options,
                                                             uint64_t memory_bytes) {
  std::unique_ptr<EntryCache> cache(new EntryCache(memory_bytes));
  options.on_eviction = [&entries = cache->entries_](const Digest& key) { entries.Erase(key); };
  options.summarize = SummaryOf;
  options.blob_of_metadata = BlobOfMetadataRow;
  ASSIGN_OR_RETURN(cache->data_, DataFolder::Open(std::move(options)));
  if (cache->data_->has_just_lost_journal()) cache->RecoverBans();
  return cache;
}

// An entry whose shader was found wrong says so itself.
void EntryCache::RecoverBans() {
  std::vector<v1::Invalidation> bans;
  for (const Digest& key : entry_index::Faulty(store().view(), SIZE_MAX)) {
    const std::optional<internal::Entry> entry = Read(key);
    if (entry && entry->fault().has_wrong()) bans.push_back(*WithdrawalBy(key, nullptr, *entry));
  }
  data_->revocations().Add(std::move(bans), Origin::kThisDaemon).IgnoreError();
}

ResolvedEntry EntryCache::Find(const Digest& key, Reach reach) {
  return Resolve(key, [&](const Digest& each) { return FindOne(each, reach); });
}

CachedEntry EntryCache::FindOne(const Digest& key, Reach reach) {
  auto [cached, generation] = entries_.Get(key);
  if (cached == nullptr) {
    if (reach == Reach::kMemory) return nullptr;
    const std::optional<internal::Compiled> stored = ReadWithModules(key, /*all=*/false);
    if (!stored) return nullptr;
    cached = std::make_shared<const ReadyEntry>(key, *stored);
    entries_.Fill(key, cached, cached->Footprint(), generation);
  }
  if (!cached->has_large_module()) return cached;
  // A large module is read only when it is downloaded, which is also when damage to it comes to
  // light.
  for (const internal::Variant* module :
       {&cached->entry().reference(), &cached->entry().candidate(), &cached->entry().outputs()}) {
    if (IsLarge(*module) && !HasBlob(NameOf(module->digest()))) return nullptr;
  }
  return cached;
}

ResolvedEntry EntryCache::Peek(const Digest& key) const {
  return Resolve(key, [&](const Digest& each) {
    std::optional<internal::Entry> entry = Read(each);
    return entry ? std::make_shared<const ReadyEntry>(each, *std::move(entry)) : nullptr;
  });
}

std::optional<internal::Entry> EntryCache::Read(const Digest& key) const {
  const absl::StatusOr<Record> record = store().Get(key);
  LogUnlessAbsent(record.status());
  return record.ok() ? EntryIn(*record) : std::nullopt;
}

std::optional<internal::Compiled> EntryCache::Load(const Digest& key) {
  return ReadWithModules(key, /*all=*/true);
}

// Unless `all`, with only the modules that travel inside an answer.
std::optional<internal::Compiled> EntryCache::ReadWithModules(const Digest& key, bool all) {
  std::optional<internal::Entry> stored = Read(key);
  if (!stored) return std::nullopt;
  internal::Compiled compiled;
  const internal::Entry& entry = *compiled.mutable_entry() = *std::move(stored);
  const auto load = [&](const internal::Variant& module, std::string& bytes) {
    if (!module.has_digest() || (!all && IsLarge(module))) return true;
    absl::StatusOr<std::string> blob = store().GetBlob(NameOf(module.digest()));
    LogUnlessAbsent(blob.status());
    if (!blob.ok()) return false;
    bytes = *std::move(blob);
    return true;
  };
  const bool needs_reference = all || MaySelectReference(entry);
  if (!load(entry.candidate(), *compiled.mutable_candidate()) ||
      !load(entry.outputs(), *compiled.mutable_outputs()) ||
      (needs_reference && !load(entry.reference(), *compiled.mutable_reference())))
    return std::nullopt;
  return compiled;
}

void EntryCache::Touch(const ResolvedEntry& found, const Requester& requester,
                       uint64_t count) const {
  if (found.alias != nullptr) store().Touch(found.alias->key(), requester, count);
  store().Touch(found.target->key(), requester, count);
}

EntryCache::Written EntryCache::Put(const Digest& key, internal::Compiled& compiled,
                                    std::string_view input, const Requester& requester,
                                    Origin origin) {
  const CachedEntry in_memory = entries_.Get(key).value;
  const std::optional<internal::Entry> before =
      in_memory != nullptr ? in_memory->entry() : Read(key);
  if (auto withdrawal = WithdrawalBy(key, before ? &*before : nullptr, compiled.entry()))
    data_->revocations().Add({*std::move(withdrawal)}, origin).IgnoreError();
  compiled.mutable_entry()->set_stored_after(data_->revocations().head());

  Written written{std::make_shared<const ReadyEntry>(key, compiled),
                  Write(key, compiled, input, {.requester = requester}, origin)};
  // Pre-warming must not push out of memory what engines use.
  if (written.stored.ok() && requester.is_farm) {
    entries_.Erase(key);
  } else {
    entries_.Put(key, written.entry, written.entry->Footprint());
  }
  return written;
}

EntryCache::Written EntryCache::Update(const Digest& key, const internal::Entry& before,
                                       const internal::Compiled& after) {
  if (auto withdrawal = WithdrawalBy(key, &before, after.entry()))
    data_->revocations().Add({*std::move(withdrawal)}, Origin::kThisDaemon).IgnoreError();
  const auto is_unchanged = [&](const std::string& value) {
    internal::Entry stored;
    return stored.ParseFromString(value) &&
           stored.SerializeAsString() == before.SerializeAsString();
  };
  Written written{std::make_shared<const ReadyEntry>(key, after),
                  Write(key, after, "", {.only_replaces = is_unchanged}, Origin::kThisDaemon)};
  if (!absl::IsAborted(written.stored))
    entries_.Replace(key, written.entry, written.entry->Footprint());
  return written;
}

absl::Status EntryCache::Write(const Digest& key, const internal::Compiled& compiled,
                               std::string_view input, Store::PutOptions options, Origin origin) {
  const internal::Entry& entry = compiled.entry();
  std::vector<Store::Blob> blobs;
  if (!entry.has_refusal()) blobs.push_back({NameOf(entry.input()), input});
  for (const auto& [module, bytes] : {std::pair(&entry.reference(), &compiled.reference()),
                                      std::pair(&entry.candidate(), &compiled.candidate()),
                                      std::pair(&entry.outputs(), &compiled.outputs())}) {
    if (!module->has_digest()) continue;
    blobs.push_back({NameOf(module->digest()), *bytes});
    if (IsLarge(*module))
      large_blobs_.Put(blobs.back().digest, std::make_shared<const std::string>(*bytes),
                       bytes->size());
  }

  const std::optional<internal::Entry> target =
      IsAlias(entry) ? Read(TargetOf(entry)) : std::nullopt;
  options.target = Digest::FromBytes(entry.target().key());
  options.index_entry = entry_index::IndexEntryOf(entry);
  if (NextCheck(key, entry)) options.marks.push_back(Mark::kNeedsCheck);
  if (tracks_uploads_ && origin == Origin::kThisDaemon) options.marks.push_back(Mark::kNeedsUpload);
  const bool is_refusal = target.value_or(entry).has_refusal();

  const absl::Status stored =
      store().Put(key, is_refusal ? RecordKind::kRefusal : RecordKind::kShader,
                  entry.SerializeAsString(), blobs, options);
  if (!stored.ok() && !absl::IsNotFound(stored) && !absl::IsAborted(stored))
    LogWarning("cannot store", {{"shader", entry.name()}, {"error", stored.message()}});
  return stored;
}

absl::Status EntryCache::Erase(std::span<const Digest> keys) {
  absl::Status status = store().Erase(keys, RemovalCause::kPurged);
  for (const Digest& key : keys) entries_.Erase(key);
  return status;
}

std::vector<Digest> EntryCache::KeysByLastUse() const {
  std::vector<std::pair<uint64_t, Digest>> positions;
  store().FlushTouches().IgnoreError();
  LogUnlessAbsent(store().view().ScanStats([&](const Digest& key, const AccessStats& stats) {
    positions.emplace_back(stats.position, key);
    return true;
  }));
  std::ranges::sort(positions);
  std::vector<Digest> keys(positions.size());
  std::ranges::transform(positions, keys.begin(), [](const auto& each) { return each.second; });
  return keys;
}

std::vector<CachedEntry> EntryCache::OnlyInMemory() {
  std::vector<CachedEntry> entries = entries_.Values();
  std::erase_if(entries, [&](const CachedEntry& entry) {
    return store().view().StatsOf(entry->key()).value_or(std::nullopt).has_value();
  });
  return entries;
}

std::optional<EntryCache::Removal> EntryCache::RemovalOf(const Digest& key) const {
  const std::optional<Tombstone> tombstone = store().view().TombstoneOf(key).value_or(std::nullopt);
  if (!tombstone) return std::nullopt;
  const std::string& summary = tombstone->summary;
  return Removal{tombstone->cause, FieldOf(summary, kRequestIdField),
                 FieldOf(summary, kTargetField), rows::Unpack(summary, 0)};
}

absl::StatusOr<std::vector<Digest>> EntryCache::RemovedAliasesOf(
    const std::set<Digest>& targets) const {
  std::vector<Digest> aliases;
  RETURN_IF_ERROR(store().view().ScanTombstoneSummaries([&](const std::string& summary) {
    const std::optional<Digest> alias = FieldOf(summary, kOwnKeyField);
    if (alias && targets.contains(*FieldOf(summary, kTargetField))) aliases.push_back(*alias);
  }));
  return aliases;
}

void EntryCache::PutUpload(const Digest& digest, std::string data) {
  const Store::Blob blob{digest, data};
  if (store()
          .Put(Digest::Of("shadercache upload 1\n" + digest.bytes()), RecordKind::kUpload, "",
               {&blob, 1}, {})
          .ok() &&
      store().HasBlob(digest))
    return;
  const size_t size = data.size();
  large_blobs_.Put(digest, std::make_shared<const std::string>(std::move(data)), size);
}

bool EntryCache::HasBlob(const Digest& digest) {
  return store().HasBlob(digest) || large_blobs_.Get(digest).value != nullptr;
}

std::shared_ptr<const std::string> EntryCache::FindBlob(const Digest& digest) {
  if (auto recent = large_blobs_.Get(digest).value) return recent;
  absl::StatusOr<std::string> blob = store().GetBlob(digest);
  LogUnlessAbsent(blob.status());
  return blob.ok() ? std::make_shared<const std::string>(*std::move(blob)) : nullptr;
}

}  // namespace shadercache
