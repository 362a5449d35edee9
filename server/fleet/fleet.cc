#include "server/fleet/fleet.h"

#include "base/status_macros.h"
#include "storage/random_identity.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

// Past this many, workers upload their own results, and so make no more than the bucket takes.
constexpr size_t kMaxWaitingForPool = 4096;

}  // namespace

Fleet::Fleet(std::unique_ptr<ObjectStore> bucket, const Options& options, EntryCache& cache,
             const ServingPolicy& policy)
    : cache_(cache),
      key_prefix_(
          absl::StrCat("shadercache:", Digest::Of(options.bucket_name).hex().substr(0, 12), ":")),
      run_name_(SortableHex(RandomIdentity())),
      bucket_(std::move(bucket)),
      link_(options.bucket_name, "this daemon works alone"),
      pool_(options.threads),
      replica_(cache.data().journal()),
      log_(cache, *bucket_, replica_, link_, pool_, options.lines_per_checkpoint),
      entries_(cache, policy, *bucket_, replica_, link_, pool_) {
  cache.TrackUploads();
  cache.data().outbox().SetListener([this] { syncer_.Wake(); });
  if (options.valkey) {
    leases_.emplace(valkey_.emplace(*options.valkey), key_prefix_, run_name_);
    valkey_->Connect();
  }
  SyncAndNotify();
  syncer_.Start([this] {
    SyncAndNotify();
    return 2000ms;
  });
  uploader_.Start([this] { return entries_.UploadBacklog(); });
  if (!valkey_) return;
  valkey_connector_.Start([this] {
    valkey_->Connect();
    return 500ms;
  });
  valkey_poller_.Start([this] {
    PollValkey();
    return 25ms;
  });
}

void Fleet::Stop() {
  // What is withdrawn from now on is still recorded, for the next start to send.
  cache_.data().outbox().SetListener([] {});
  bucket_->Stop();
  for (PeriodicTask* task : {&syncer_, &uploader_, &valkey_connector_, &valkey_poller_})
    task->Stop();
  pool_.Stop();
}

void Fleet::Describe(v1::Stats& stats) const {
  v1::SharedTier& tier = *stats.mutable_shared_tier();
  *tier.mutable_link() = link_.Describe();
  tier.set_log_head(log_.position().number());
  entries_.Describe(tier);
  if (valkey_) *stats.mutable_valkey() = valkey_->link().Describe();
}

void Fleet::Publish(std::vector<Upload>&& uploads, const std::optional<Digest>& leased) {
  if (uploads.empty() && !leased) return;
  const auto publish = [this, leased,
                        shared = std::make_shared<std::vector<Upload>>(std::move(uploads))] {
    for (const Upload& upload : *shared) entries_.Upload(upload.key, &upload).IgnoreError();
    if (leased) leases_->Release(*leased);
  };
  pool_.waiting() > kMaxWaitingForPool ? publish() : pool_.Run(/*is_urgent=*/true, publish);
}

// Nobody waits for a bucket that is known to be away.
void Fleet::Sync() {
  if (link_.is_up()) SyncAndNotify();
}

void Fleet::SyncAndNotify() {
  log_.Sync().IgnoreError();
  const uint64_t head = log_.position().number();
  if (valkey_ && head_told_.exchange(head) != head)
    valkey_->Run({"SET", key_prefix_ + "log-head", std::to_string(head), "EX", "60"}).IgnoreError();
}

void Fleet::PollValkey() {
  leases_->Poll();
  const std::string head =
      valkey_->Run({"GET", key_prefix_ + "log-head"}).value_or(Valkey::Reply()).text;
  if (std::exchange(head_heard_, head) != head) syncer_.Wake();
}

// Once the purge is announced it holds everywhere. Deleting from the bucket only frees the room.
absl::Status Fleet::Purge(const internal::PurgeRule& rule, v1::PurgeCounts& counts,
                          const std::function<bool()>& goes_on) {
  internal::PurgeRule placed = rule;
  *placed.mutable_position() = log_.position();
  placed.mutable_position()->set_number(placed.position().number() + 1);
  if (!rule.request().dry_run()) {
    internal::Directive directive;
    *directive.mutable_purge() = rule;
    RETURN_IF_ERROR(cache_.data().outbox().Commit({}, std::array{directive}));
  }
  Sync();
  const absl::StatusOr<uint64_t> deleted = entries_.Delete(placed, goes_on);
  counts.set_in_shared_tier(deleted.value_or(0));
  counts.set_shared_tier_is_away(!deleted.ok());
  return absl::OkStatus();
}

}  // namespace shadercache
