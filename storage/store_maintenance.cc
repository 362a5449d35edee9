// What keeps a store open and sound: opening, snapshots, repair, and work in the background.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "storage/store.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kRoundInterval(250);
constexpr int kRoundsPerTouchWrite = 20;
constexpr int kRoundsPerLookForRoom = 4;
// Reopening holds up reads, so a fault that comes back at once must not cause one after another.
constexpr int kRoundsAfterReopening = 20;
constexpr std::chrono::minutes kPauseAfterFailedRepair(5);
constexpr char kSnapshotFolder[] = "rocksdb.snapshot";

RepairOptions RepairOptionsOf(const Store::Options& options) {
  return {options.directory,
          {options.max_bytes, options.env},
          options.blob_of_metadata,
          options.on_damage};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(Options options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenAndRepair(RepairOptionsOf(options)));
  std::error_code absent;
  remove_all(options.directory / kSnapshotFolder, absent);
  ASSIGN_OR_RETURN(const Totals totals, Transaction::ReadTotals(*database));
  return std::unique_ptr<Store>(new Store(std::move(options), std::move(database), totals));
}

Store::Store(Options options, std::unique_ptr<Database> database, const Totals& totals)
    : options_(std::move(options)), database_(std::move(database)), totals_(totals) {
  maintenance_.Start([this] {
    Maintain();
    return kRoundInterval;
  });
}

Store::~Store() {
  closing_.request_stop();
  database_->StopCompacting();
  maintenance_.Stop();
  FlushTouches().IgnoreError();
}

absl::Status Store::WithSnapshot(
    const std::function<absl::Status(const std::filesystem::path&)>& use) {
  if (has_snapshot_.exchange(true)) return absl::AbortedError("another backup is being made");
  const std::filesystem::path folder = options_.directory / kSnapshotFolder;
  const absl::Cleanup at_last = [&] {
    std::error_code absent;
    remove_all(folder, absent);
    has_snapshot_ = false;
  };
  RETURN_IF_ERROR(FlushTouches());
  RETURN_IF_ERROR(database_->Checkpoint(folder));
  return use(folder);
}

// A failure here loses only the order of accesses or some space, and the next `Put` reports it.
void Store::Maintain() {
  if (database_->is_damaged()) RepairIfDamaged();
  if (round_ >= next_reopen_round_)
    next_reopen_round_ =
        round_ + (ReopenIfStopped() ? kRoundsAfterReopening : kRoundsPerLookForRoom);
  // A pin may have gone just before a crash, or since the backup that this is.
  if (round_ == 0) RequeueUnpinned().IgnoreError();
  if (round_++ % kRoundsPerTouchWrite == 0) {
    const MutexLock lock(write_mutex_);
    WriteTouches().IgnoreError();
    // The cap may be lower than when the store was last open.
    MakeRoom().IgnoreError();
  }
  database_->RecordManifest();
  if (was_written_.exchange(false) && database_->FileBytes() > options_.max_bytes)
    database_->Compact().IgnoreError();
}

void Store::RepairIfDamaged() {
  MutexLock lock(write_mutex_);
  if (!NeedsRepair()) return;
  lock.Unlock();
  const absl::Status status = WhileWritersWait(
      [&] { return RepairOpen(RepairOptionsOf(options_), *database_, closing_.get_token()); });
  if (status.ok() || absl::IsCancelled(status)) return;
  options_.on_damage(
      absl::StrCat("the cache is damaged, and cannot be repaired: ", status.message()));
  lock.Lock();
  no_repair_before_ = Clock::now() + kPauseAfterFailedRepair;
  reopened_.notify_all();
}

// Returns whether it tried.
bool Store::ReopenIfStopped() {
  if (database_->write_error().ok() || !database_->HasRoomToReopen()) return false;
  WhileWritersWait([&] { return database_->Reopen(absl::OkStatus); }).IgnoreError();
  return true;
}

// `reopen` runs without the lock, since the database waits for scans that may be waiting to write.
absl::Status Store::WhileWritersWait(const std::function<absl::Status()>& reopen) {
  MutexLock lock(write_mutex_);
  reopening_since_ = Clock::now();
  lock.Unlock();
  absl::Status status = reopen();
  lock.Lock();
  // Even a write that failed may be there now.
  const Totals now = Transaction::ReadTotals(*database_).value_or(totals());
  first_used_ = first_prewarmed_ = 0;
  reopening_since_.reset();
  index_watcher_.on_reset();
  reopened_.notify_all();
  const MutexLock totals_lock(totals_mutex_);
  totals_ = now;
  return status;
}

}  // namespace shadercache
