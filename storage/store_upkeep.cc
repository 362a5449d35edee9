// What keeps a store open and sound: opening, snapshots, repair, and the caretaker's rounds.

#include <absl/cleanup/cleanup.h>

#include "base/status_macros.h"
#include "storage/format_version.h"
#include "storage/random_identity.h"
#include "storage/store.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kTendInterval(250);
// How many of those pass between writes of the noted uses.
constexpr int kTendsPerTouchWrite = 20;
constexpr int kTendsPerResume = 4;
constexpr int kTendsAfterResume = 20;
constexpr std::chrono::minutes kPauseAfterFailedRepair(5);
constexpr char kSnapshotFolder[] = "rocksdb.snapshot";

void RemoveSnapshot(const std::filesystem::path& directory) {
  std::error_code absent;
  remove_all(directory / kSnapshotFolder, absent);
}

RepairOptions RepairOptionsOf(const Store::Options& options) {
  return {options.directory, {options.max_bytes, options.env}, options.hold_of_note};
}

absl::StatusOr<std::unique_ptr<Database>> OpenRepaired(const Store::Options& options) {
  const RepairOptions repair = RepairOptionsOf(options);
  const auto open = [&]() -> absl::StatusOr<std::unique_ptr<Database>> {
    ASSIGN_OR_RETURN(auto database,
                     Database::Open(options.directory / kDatabaseFolder, repair.database));
    RETURN_IF_ERROR(Ledger::ReadTotals(*database).status());
    return database;
  };
  if (auto database = open(); !absl::IsDataLoss(database.status())) return database;
  const absl::Status repaired = RepairClosed(repair);
  options.on_repair(repaired);
  RETURN_IF_ERROR(repaired);
  return open();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(Options options) {
  RETURN_IF_ERROR(ClaimDirectory(options.directory));
  ASSIGN_OR_RETURN(UniqueFd lock, LockDirectory(options.directory));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenRepaired(options));
  RemoveSnapshot(options.directory);
  ASSIGN_OR_RETURN(Totals totals, Ledger::ReadTotals(*database));
  if (totals.identity == 0) {
    totals.identity = RandomIdentity();
    RETURN_IF_ERROR(Ledger(*database, totals).Commit(Database::Durability::kThroughPowerCut));
  }
  return std::unique_ptr<Store>(
      new Store(std::move(options), std::move(lock), std::move(database), totals));
}

Store::Store(Options options, UniqueFd lock, std::unique_ptr<Database> database,
             const Totals& totals)
    : options_(std::move(options)),
      lock_(std::move(lock)),
      database_(std::move(database)),
      identity_(totals.identity),
      totals_(totals),
      log_head_(totals.log_head),
      caretaker_([this](const std::stop_token& stop) { Tend(stop); }) {}

Store::~Store() {
  caretaker_.request_stop();
  database_->StopCompacting();
  caretaker_.join();
  WriteTouches().IgnoreError();
}

absl::Status Store::WithSnapshot(
    const std::function<absl::Status(const std::filesystem::path&)>& use) {
  const std::unique_lock lock(snapshot_mutex_, std::try_to_lock);
  if (!lock) return absl::AbortedError("another backup is being made");
  const absl::Cleanup at_last = [&] { RemoveSnapshot(options_.directory); };
  const std::filesystem::path folder = options_.directory / kSnapshotFolder;
  RETURN_IF_ERROR(FlushTouches());
  RETURN_IF_ERROR(ClaimDirectory(folder));
  RETURN_IF_ERROR(database_->Checkpoint(folder / kDatabaseFolder));
  return use(folder);
}

bool Store::AwaitsRepair() const {
  return repair_started_ ||
         (database_->is_damaged() && std::chrono::steady_clock::now() >= no_repair_before_);
}

// Without the lock, since the database waits for scans that may be waiting to write.
absl::Status Store::WhileWritersWait(std::unique_lock<std::mutex>& lock,
                                     const std::function<absl::Status()>& reopen) {
  repair_started_ = std::chrono::steady_clock::now();
  lock.unlock();
  absl::Status status = reopen();
  lock.lock();
  // Even a write that failed may be there now.
  SetTotals(Ledger::ReadTotals(*database_).value_or(totals_));
  identity_ = totals_.identity;
  first_asked_ = first_prewarmed_ = 0;
  repair_started_.reset();
  repaired_.notify_all();
  return status;
}

void Store::Repair(const std::stop_token& stop) {
  std::unique_lock lock(write_mutex_);
  if (!AwaitsRepair()) return;
  const absl::Status status = WhileWritersWait(
      lock, [&] { return RepairOpen(RepairOptionsOf(options_), *database_, log_head_, stop); });
  if (!status.ok()) no_repair_before_ = std::chrono::steady_clock::now() + kPauseAfterFailedRepair;
  options_.on_repair(status);
}

bool Store::Resume() {
  if (!database_->is_stopped() || !database_->HasRoomToReopen()) return false;
  std::unique_lock lock(write_mutex_);
  WhileWritersWait(lock, [&] { return database_->Reopen(absl::OkStatus); }).IgnoreError();
  return true;
}

// A failure here loses only the order of uses or some space, and the next `Put` reports it.
void Store::Tend(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  for (uint64_t round = 0, next_resume = 0; !stop.stop_requested(); ++round) {
    if (database_->is_damaged()) Repair(stop);
    // Reopening holds up reads, so a fault that comes back at once must not cause one after
    // another.
    if (round >= next_resume)
      next_resume = round + (Resume() ? kTendsAfterResume : kTendsPerResume);
    if (round % kTendsPerTouchWrite == 0) {
      const std::lock_guard lock(write_mutex_);
      WriteTouches().IgnoreError();
      // The cap may be lower than when the store was last open.
      MakeRoom().IgnoreError();
    }
    if (written_lately_.exchange(false) && database_->FileBytes() > options_.max_bytes) {
      database_->Compact().IgnoreError();
    }
    std::unique_lock lock(mutex);
    stopped.wait_for(lock, stop, kTendInterval, [] { return false; });
  }
}

}  // namespace shadercache
