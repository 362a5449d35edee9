#include "server/fleet/shared_tier.h"

#include <algorithm>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/identity/request_id.h"
#include "server/common/log.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

constexpr char kEntries[] = "v1/entries/";
constexpr char kAliases[] = "v1/keys/";
constexpr char kInputs[] = "v1/inputs/";
constexpr size_t kUploadsAtOnce = 256;
constexpr uint64_t kMostBacklogCounted = 10'000;
constexpr std::chrono::seconds kInputsRemembered(10);

// The key as if its input were SPIR-V. A request's digest does not tell, and so one GET is enough.
Digest BaseKeyOf(const internal::Entry& entry) {
  return CacheKey(RequestIdOf(entry), Digest::Trusted(entry.fingerprint()));
}

Digest KeyOf(const internal::Entry& entry) {
  const Digest toolchain = Digest::Trusted(entry.fingerprint());
  const std::optional<Digest> front_end = Digest::FromBytes(entry.front_end());
  return CacheKey(RequestIdOf(entry), front_end ? WithFrontEnd(toolchain, *front_end) : toolchain);
}

std::string Pack(internal::Compiled compiled) {
  for (std::string* module : {compiled.mutable_reference(), compiled.mutable_candidate()})
    *module = Compress(*module);
  return compiled.SerializeAsString();
}

std::optional<internal::Compiled> Unpack(const std::string& bytes) {
  internal::Compiled compiled;
  if (!compiled.ParseFromString(bytes)) return std::nullopt;
  const auto restore = [](const internal::Variant& variant, std::string& module) {
    module = Decompress(module).value_or("");
    return !variant.has_digest() || Digest::Of(module).view() == variant.digest().sha256();
  };
  const bool is_whole = restore(compiled.entry().reference(), *compiled.mutable_reference()) &&
                        restore(compiled.entry().candidate(), *compiled.mutable_candidate());
  return is_whole ? std::optional(std::move(compiled)) : std::nullopt;
}

}  // namespace

absl::Status SharedTier::Note(const absl::Status& status) {
  if (absl::IsUnavailable(status)) link_.Set(status);
  if (absl::IsDataLoss(status)) {
    ++damaged_;
    LogWarning("damage in the shared tier", {{"error", status.message()}});
  }
  return status;
}

std::optional<std::string> SharedTier::Download(const std::string& name) {
  if (!link_.is_up()) return std::nullopt;
  absl::StatusOr<std::string> bytes = bucket_.Get(name);
  return Note(bytes.status()).ok() ? std::optional(*std::move(bytes)) : std::nullopt;
}

std::optional<SharedTier::Shared> SharedTier::DownloadEntry(const Digest& base_key) {
  const std::string name = kEntries + base_key.hex();
  const std::optional<std::string> bytes = Download(name);
  if (!bytes) return std::nullopt;
  std::optional<internal::Compiled> compiled = Unpack(*bytes);
  if (compiled && BaseKeyOf(compiled->entry()) == base_key)
    return Shared{KeyOf(compiled->entry()), *std::move(compiled)};
  Note(absl::DataLossError(name + " does not hold what its name says")).IgnoreError();
  return std::nullopt;
}

CachedEntry SharedTier::Fetch(const ShaderRequest& request, bool only_look) {
  const std::optional<Shared> shared = DownloadEntry(request.key);
  if (!shared) return nullptr;
  const auto& [key, compiled] = *shared;
  const internal::Entry& entry = compiled.entry();
  if (std::ranges::count(tools_.front_end_fingerprints, entry.front_end()) == 0) return nullptr;
  // One that lacks the check asked for still spares the optimiser, unless it is no more than we
  // have.
  if (!EntryAnswers(tools_, entry, request.policy) && cache_.Peek(key)) return nullptr;
  const FleetLog::Pause held = log_.HoldStill();
  if (log_.IsVoid(key, entry, held)) return nullptr;
  if (only_look) return std::make_shared<const ReadyEntry>(key, compiled, /*with_reference=*/false);
  ++fetches_;
  return cache_.Put(key, compiled, "", request.asker, EntryCache::Maker::kAnotherDaemon);
}

Digest SharedTier::BaseKeyBehind(const Digest& key) {
  return Digest::FromBytes(Download(kAliases + key.hex()).value_or("")).value_or(key);
}

std::optional<internal::Entry> SharedTier::Peek(const Digest& key) {
  const std::optional<Shared> shared = DownloadEntry(BaseKeyBehind(key));
  return shared && shared->key == key ? std::optional(shared->compiled.entry()) : std::nullopt;
}

// Each of the two generations lasts `kInputsRemembered`, so a note outlives the compile after it.
void SharedTier::ForgetOldInputs() {
  const auto age = std::chrono::steady_clock::now() - recent_since_;
  if (age < kInputsRemembered) return;
  earlier_inputs_ = std::exchange(recent_inputs_, {});
  if (age > 2 * kInputsRemembered) earlier_inputs_.clear();
  recent_since_ += age;
}

void SharedTier::NoteAsThere(const Digest& input) {
  const std::lock_guard lock(mutex_);
  ForgetOldInputs();
  recent_inputs_.insert(input);
}

bool SharedTier::WasJustThere(const Digest& input) {
  const std::lock_guard lock(mutex_);
  ForgetOldInputs();
  return recent_inputs_.contains(input) || earlier_inputs_.contains(input);
}

std::shared_ptr<const std::string> SharedTier::FetchInput(const Digest& digest) {
  std::optional<std::string> input = Decompress(Download(kInputs + digest.hex()).value_or(""));
  if (!input || Digest::Of(*input) != digest) return nullptr;
  NoteAsThere(digest);
  return std::make_shared<const std::string>(*std::move(input));
}

absl::Status SharedTier::UploadInput(const Digest& digest,
                                     const std::shared_ptr<const std::string>& bytes) {
  const auto turn = uploading_.Lock(digest);
  if (WasJustThere(digest)) return absl::OkStatus();
  if (!link_.is_up()) return absl::UnavailableError("the shared tier is away");
  const std::shared_ptr<const std::string> input =
      bytes != nullptr ? bytes : cache_.FindBlob(digest);
  if (input == nullptr) return absl::NotFoundError("the daemon does not have the input");
  RETURN_IF_ERROR(Note(bucket_.Put(kInputs + digest.hex(), Compress(*input))));
  NoteAsThere(digest);
  return absl::OkStatus();
}

absl::Status SharedTier::Upload(const Digest& key, const Parcel* parcel) {
  const auto turn = uploading_.Lock(key);
  const std::string note = Outbox::kBacklog + key.hex();
  ASSIGN_OR_RETURN(const std::string stamp, cache_.store().view().ReadNote(note));
  // The backlog drops what was evicted before its turn.
  if (stamp.empty() && (parcel == nullptr || cache_.Peek(key))) return absl::OkStatus();
  RETURN_IF_ERROR(UploadOwed(key, parcel));
  return cache_.store().Change([&](Ledger& ledger) {
    return ledger.ReadNote(note) == absl::StatusOr<std::string>(stamp) ? ledger.SetNote(note, "")
                                                                       : absl::OkStatus();
  });
}

absl::Status SharedTier::UploadOwed(const Digest& key, const Parcel* parcel) {
  if (!link_.is_up()) return absl::UnavailableError("the shared tier is away");
  std::optional<internal::Compiled> compiled = cache_.FindWhole(key);
  if (!compiled && parcel != nullptr) compiled = parcel->compiled;
  if (!compiled || log_.IsVoid(key, compiled->entry(), log_.HoldStill())) return absl::OkStatus();
  const internal::Entry& entry = compiled->entry();
  if (!entry.has_refusal()) {
    const absl::Status status =
        UploadInput(NameOf(entry.input()), parcel == nullptr ? nullptr : parcel->input);
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
  }
  const Digest base_key = BaseKeyOf(entry);
  if (key != base_key) RETURN_IF_ERROR(Note(bucket_.Put(kAliases + key.hex(), base_key.view())));
  RETURN_IF_ERROR(Note(bucket_.Put(kEntries + base_key.hex(), Pack(*std::move(compiled)))));
  ++uploads_;
  return absl::OkStatus();
}

bool SharedTier::UploadSome() {
  if (!link_.is_up()) return false;
  const Ledger::Notes owed = cache_.store()
                                 .view()
                                 .ListNotes(Outbox::kBacklog, backlog_after_, kUploadsAtOnce)
                                 .value_or(Ledger::Notes());
  backlog_after_ = owed.size() == kUploadsAtOnce ? owed.back().first : "";
  pool_.ForEach(owed.size(), [&](size_t i) {
    Upload(Digest::FromHex(owed[i].first).value_or(Digest())).IgnoreError();
  });
  return !backlog_after_.empty();
}

absl::StatusOr<bool> SharedTier::SweepOne(const internal::PurgeRule& rule, const Digest& base_key) {
  const std::optional<Shared> shared = DownloadEntry(base_key);
  if (!link_.is_up()) return absl::UnavailableError("the shared tier is away");
  if (!shared || !log_.Purges(rule, shared->key, shared->compiled.entry())) return false;
  if (rule.request().dry_run()) return true;
  if (shared->key != base_key) RETURN_IF_ERROR(Note(bucket_.Delete(kAliases + shared->key.hex())));
  RETURN_IF_ERROR(Note(bucket_.Delete(kEntries + base_key.hex())));
  return true;
}

absl::StatusOr<uint64_t> SharedTier::Sweep(const internal::PurgeRule& rule,
                                           const std::function<bool()>& goes_on) {
  std::atomic<uint64_t> swept = 0;
  const auto sweep = [&](const std::vector<Digest>& keys) {
    pool_.ForEach(keys.size(),
                  [&](size_t i) { swept += SweepOne(rule, keys[i]).value_or(false) ? 1 : 0; });
    if (!link_.is_up()) return absl::UnavailableError("the shared tier is away");
    return goes_on() ? absl::OkStatus() : absl::CancelledError();
  };
  std::vector<Digest> keys;
  for (const std::string& key : rule.request().keys())
    keys.push_back(BaseKeyBehind(Digest::Trusted(key)));
  RETURN_IF_ERROR(sweep(keys));
  for (std::string after; rule.request().keys().empty();) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, bucket_.List(kEntries, after));
    if (names.empty()) break;
    keys.clear();
    for (const std::string& name : names) keys.push_back(Digest::FromHex(name).value_or(Digest()));
    RETURN_IF_ERROR(sweep(keys));
    after = names.back();
  }
  return swept.load();
}

v1::SharedTier SharedTier::Describe() const {
  v1::SharedTier tier;
  *tier.mutable_link() = link_.Describe();
  tier.set_fetches(fetches_);
  tier.set_uploads(uploads_);
  tier.set_damaged(damaged_);
  tier.set_backlog(cache_.store()
                       .view()
                       .ListNotes(Outbox::kBacklog, "", kMostBacklogCounted)
                       .value_or(Ledger::Notes())
                       .size());
  tier.set_log_head(log_.place().number());
  return tier;
}

}  // namespace shadercache
