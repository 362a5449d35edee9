#include "server/fleet/bucket_entries.h"

#include "base/status_macros.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

constexpr char kEntriesFolder[] = "v1/entries/";
constexpr char kKeysFolder[] = "v1/keys/";
constexpr char kInputsFolder[] = "v1/inputs/";
constexpr size_t kUploadsAtOnce = 256;
// Longer than most compiles, and far shorter than any lifecycle rule.
constexpr auto kInputsRemembered = 20s;

// The key as if its input were SPIR-V. A request's digest does not tell, and so one GET is enough.
Digest BaseKeyOf(const internal::Entry& entry) {
  return KeyOf(RequestIdOf(entry), Digest::Trusted(entry.fingerprint()), "");
}

std::string EncodeObject(internal::Compiled compiled) {
  // It means nothing on another daemon.
  compiled.mutable_entry()->clear_stored_after();
  for (std::string* module : {compiled.mutable_reference(), compiled.mutable_candidate()})
    *module = Compress(*module);
  if (compiled.entry().has_outputs()) compiled.set_outputs(Compress(compiled.outputs()));
  return compiled.SerializeAsString();
}

std::optional<internal::Compiled> DecodeObject(const std::string& bytes) {
  internal::Compiled compiled;
  if (!compiled.ParseFromString(bytes)) return std::nullopt;
  const auto restore = [](const internal::Variant& variant, std::string& module) {
    module = Decompress(module).value_or("");
    return !variant.has_digest() || Digest::Of(module).view() == variant.digest().sha256();
  };
  const bool is_whole = restore(compiled.entry().reference(), *compiled.mutable_reference()) &&
                        restore(compiled.entry().candidate(), *compiled.mutable_candidate()) &&
                        restore(compiled.entry().outputs(), *compiled.mutable_outputs());
  return is_whole ? std::optional(std::move(compiled)) : std::nullopt;
}

}  // namespace

absl::Status BucketEntries::CheckLink() const {
  return link_.is_up() ? absl::OkStatus() : absl::UnavailableError("the shared tier is away");
}

// Only an outage takes the link down. A refusal may be of that one object.
absl::Status BucketEntries::Report(absl::Status status) {
  if (absl::IsUnavailable(status)) link_.Set(status);
  if (absl::IsPermissionDenied(status) && refusal_line_.IsDue())
    LogWarning("the shared tier refused a request", {{"error", status.message()}});
  if (absl::IsDataLoss(status)) {
    ++damaged_;
    LogWarning("damage in the shared tier", {{"error", status.message()}});
  }
  return status;
}

std::optional<std::string> BucketEntries::Download(const std::string& name) {
  if (!link_.is_up()) return std::nullopt;
  absl::StatusOr<std::string> bytes = bucket_.Get(name);
  return Report(bytes.status()).ok() ? std::optional(*std::move(bytes)) : std::nullopt;
}

std::optional<internal::Compiled> BucketEntries::DownloadEntry(const Digest& base_key) {
  const std::string name = kEntriesFolder + base_key.hex();
  const std::optional<std::string> bytes = Download(name);
  if (!bytes) return std::nullopt;
  std::optional<internal::Compiled> compiled = DecodeObject(*bytes);
  if (compiled && BaseKeyOf(compiled->entry()) == base_key) return compiled;
  Report(absl::DataLossError(name + " does not hold what its name says")).IgnoreError();
  return std::nullopt;
}

std::optional<internal::Compiled> BucketEntries::Get(const Digest& base_key) {
  std::optional<internal::Compiled> compiled = DownloadEntry(base_key);
  if (!compiled || replica_.IsPurged(KeyOf(compiled->entry()), compiled->entry()))
    return std::nullopt;
  ++fetches_;
  return compiled;
}

Digest BucketEntries::BaseKeyBehind(const Digest& key) {
  return Digest::FromBytes(Download(kKeysFolder + key.hex()).value_or("")).value_or(key);
}

std::optional<internal::Entry> BucketEntries::Peek(const Digest& key) {
  const std::optional<internal::Compiled> compiled = DownloadEntry(BaseKeyBehind(key));
  return compiled && KeyOf(compiled->entry()) == key ? std::optional(compiled->entry())
                                                     : std::nullopt;
}

// Says whether the input was in the bucket a moment ago, and with `is_there_now` notes that it is.
bool BucketEntries::IsRecentInput(const Digest& input, bool is_there_now) {
  const auto now = std::chrono::steady_clock::now();
  const MutexLock lock(mutex_);
  if (recent_inputs_.size() >= prune_inputs_at_) {
    absl::erase_if(recent_inputs_,
                   [&](const auto& seen) { return now - seen.second > kInputsRemembered; });
    prune_inputs_at_ = 2 * recent_inputs_.size() + 1024;
  }
  if (is_there_now) recent_inputs_[input] = now;
  const auto seen = recent_inputs_.find(input);
  return seen != recent_inputs_.end() && now - seen->second <= kInputsRemembered;
}

std::shared_ptr<const std::string> BucketEntries::GetInput(const Digest& digest) {
  std::optional<std::string> input =
      Decompress(Download(kInputsFolder + digest.hex()).value_or(""));
  if (!input || Digest::Of(*input) != digest) return nullptr;
  IsRecentInput(digest, /*is_there_now=*/true);
  return std::make_shared<const std::string>(*std::move(input));
}

absl::Status BucketEntries::UploadInput(const Digest& digest,
                                        std::shared_ptr<const std::string> bytes) {
  const auto lock = uploading_.Lock(digest);
  if (IsRecentInput(digest, /*is_there_now=*/false)) return absl::OkStatus();
  RETURN_IF_ERROR(CheckLink());
  if (bytes == nullptr) bytes = cache_.FindBlob(digest);
  if (bytes == nullptr) return absl::NotFoundError("the daemon does not have the input");
  RETURN_IF_ERROR(Report(bucket_.Put(kInputsFolder + digest.hex(), Compress(*bytes))));
  IsRecentInput(digest, /*is_there_now=*/true);
  return absl::OkStatus();
}

absl::Status BucketEntries::Upload(const Digest& key, const RemoteCache::Upload* fresh) {
  const auto lock = uploading_.Lock(key);
  Store& store = cache_.store();
  const absl::StatusOr<Record> record = store.Get(key);
  if (!record.ok())
    return fresh != nullptr ? UploadEntry(key, fresh->compiled, fresh->input) : absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_marked, store.view().HasMark(key, Mark::kNeedsUpload));
  if (!is_marked) return absl::OkStatus();
  if (std::optional<internal::Compiled> stored = cache_.Load(key))
    RETURN_IF_ERROR(
        UploadEntry(key, *std::move(stored), fresh != nullptr ? fresh->input : nullptr));
  return store.Change([&](Transaction& transaction) {
    const bool is_unchanged = transaction.ReadRecord(key).value_or(Record()).value == record->value;
    return is_unchanged ? transaction.SetMark(key, Mark::kNeedsUpload, false) : absl::OkStatus();
  });
}

absl::Status BucketEntries::UploadEntry(const Digest& key, internal::Compiled compiled,
                                        std::shared_ptr<const std::string> input) {
  RETURN_IF_ERROR(CheckLink());
  const internal::Entry& entry = compiled.entry();
  // Nobody would serve it, and it could replace an object that is of use.
  if (replica_.IsPurged(key, entry) ||
      (!IsAlias(entry) && !policy_.IsLive({std::make_shared<const ReadyEntry>(key, entry)})))
    return absl::OkStatus();
  if (!entry.has_refusal()) {
    const absl::Status status = UploadInput(NameOf(entry.input()), std::move(input));
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
  }
  const Digest base_key = BaseKeyOf(entry);
  if (key != base_key)
    RETURN_IF_ERROR(Report(bucket_.Put(kKeysFolder + key.hex(), base_key.view())));
  RETURN_IF_ERROR(
      Report(bucket_.Put(kEntriesFolder + base_key.hex(), EncodeObject(std::move(compiled)))));
  ++uploads_;
  return absl::OkStatus();
}

std::chrono::milliseconds BucketEntries::UploadBacklog() {
  if (!link_.is_up()) return 250ms;
  const std::vector<Digest> keys =
      cache_.store()
          .view()
          .ListMarked(Mark::kNeedsUpload, backlog_after_, kUploadsAtOnce)
          .value_or(std::vector<Digest>());
  backlog_after_ = keys.size() == kUploadsAtOnce ? std::optional(keys.back()) : std::nullopt;
  std::atomic<bool> was_refused = false;
  pool_.ForEach(keys.size(), [&](size_t i) {
    if (absl::IsPermissionDenied(Upload(keys[i]))) was_refused = true;
  });
  if (backlog_after_) return 0ms;
  return was_refused ? 5000ms : 250ms;
}

absl::StatusOr<bool> BucketEntries::DeleteIfTaken(const internal::PurgeRule& rule,
                                                  const Digest& base_key) {
  const std::optional<internal::Compiled> compiled = DownloadEntry(base_key);
  if (!compiled) return false;
  const Digest key = KeyOf(compiled->entry());
  if (!replica_.Takes(rule, key, compiled->entry())) return false;
  if (rule.request().dry_run()) return true;
  if (key != base_key) RETURN_IF_ERROR(Report(bucket_.Delete(kKeysFolder + key.hex())));
  RETURN_IF_ERROR(Report(bucket_.Delete(kEntriesFolder + base_key.hex())));
  return true;
}

absl::StatusOr<uint64_t> BucketEntries::Delete(const internal::PurgeRule& rule,
                                               const std::function<bool()>& goes_on) {
  std::atomic<uint64_t> deleted = 0;
  const auto delete_some = [&](size_t count, const std::function<Digest(size_t)>& base_key_at) {
    pool_.ForEach(count, [&](size_t i) {
      deleted += DeleteIfTaken(rule, base_key_at(i)).value_or(false) ? 1 : 0;
    });
    RETURN_IF_ERROR(CheckLink());
    return goes_on() ? absl::OkStatus() : absl::CancelledError();
  };
  const auto& keys = rule.request().keys();
  RETURN_IF_ERROR(
      delete_some(keys.size(), [&](size_t i) { return BaseKeyBehind(Digest::Trusted(keys[i])); }));
  for (std::string after; keys.empty();) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, bucket_.List(kEntriesFolder, after));
    if (names.empty()) break;
    RETURN_IF_ERROR(delete_some(
        names.size(), [&](size_t i) { return Digest::FromHex(names[i]).value_or(Digest()); }));
    after = names.back();
  }
  return deleted.load();
}

void BucketEntries::Describe(v1::SharedTier& tier) const {
  tier.set_fetches(fetches_);
  tier.set_uploads(uploads_);
  tier.set_damaged(damaged_);
  tier.set_backlog(cache_.store().totals().count(Mark::kNeedsUpload));
}

}  // namespace shadercache
