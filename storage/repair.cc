#include "storage/repair.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "storage/salvage.h"
#include "storage/transaction.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

constexpr char kRebuilt[] = "rocksdb.rebuilt";
constexpr char kSalvaged[] = "rocksdb.salvaged";
constexpr char kDamaged[] = "rocksdb.damaged";

void RemoveFolder(const fs::path& folder) {
  std::error_code absent;
  remove_all(folder, absent);
}

absl::Status RenameFolder(const fs::path& from, const fs::path& to) {
  RemoveFolder(to);
  std::error_code error;
  rename(from, to, error);
  return error ? absl::UnavailableError("cannot rename " + from.string() + ": " + error.message())
               : absl::OkStatus();
}

// Fills the folder `kSalvaged`. `damaged` is null if it does not open.
absl::StatusOr<SalvageCounts> SalvageBeside(const RepairOptions& options, Database* damaged,
                                            const std::stop_token& stop) {
  const fs::path rebuilt_folder = options.directory / kRebuilt;
  const fs::path salvaged_folder = options.directory / kSalvaged;
  for (const fs::path& left_over : {rebuilt_folder, salvaged_folder}) RemoveFolder(left_over);
  const absl::Cleanup at_last = [&] { RemoveFolder(rebuilt_folder); };
  absl::Cleanup unless_whole = [&] { RemoveFolder(salvaged_folder); };

  // One table that does not open would hide the rows of all others in its range of keys.
  std::unique_ptr<Database> rebuilt;
  if (damaged == nullptr || !damaged->CanOpenAllTables()) {
    ASSIGN_OR_RETURN(rebuilt, Database::Rebuild(options.directory / kDatabaseFolder, rebuilt_folder,
                                                options.database));
  }
  ASSIGN_OR_RETURN(const auto fresh, Database::Open(salvaged_folder, options.database));
  ASSIGN_OR_RETURN(const SalvageCounts counts,
                   Salvage(rebuilt ? *rebuilt : *damaged, *fresh, options.blob_of_metadata, stop));
  std::move(unless_whole).Cancel();
  return counts;
}

// Leaves in `folder` only the tables that do not open, since nobody can say what was in them.
void KeepOnlyUnreadableTables(const fs::path& folder, const Database::Options& options) {
  std::error_code error;
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder, error), {})) {
    if (file.extension() != ".sst" || Database::CanOpenTable(file, options))
      remove_all(file, error);
  }
  // This fails unless it is empty.
  remove(folder, error);
}

// All the old files stay unless the repair saved more than it lost.
absl::Status SwapInSalvaged(const RepairOptions& options, const SalvageCounts& counts) {
  const fs::path& directory = options.directory;
  RETURN_IF_ERROR(RenameFolder(directory / kDatabaseFolder, directory / kDamaged));
  RETURN_IF_ERROR(RenameFolder(directory / kSalvaged, directory / kDatabaseFolder));
  if (counts.saved > counts.lost) KeepOnlyUnreadableTables(directory / kDamaged, options.database);
  std::error_code error;
  const bool keeps_old_files = exists(directory / kDamaged, error);
  options.on_damage(
      absl::StrCat("the cache was damaged, and has been repaired: ", counts.saved,
                   " records were saved, and at least ", counts.lost, " lost",
                   keeps_old_files ? absl::StrCat("; the damaged files are in ", kDamaged) : ""));
  return absl::OkStatus();
}

absl::Status RepairClosed(const RepairOptions& options) {
  const absl::StatusOr<SalvageCounts> counts = SalvageBeside(options, nullptr, {});
  if (counts.ok()) return SwapInSalvaged(options, *counts);
  const fs::path folder = options.directory / kDatabaseFolder;
  if (!absl::IsDataLoss(counts.status())) {
    return absl::UnavailableError(
        absl::StrCat("the cache is damaged, and cannot be repaired (", counts.status().message(),
                     "); make room, or remove ", folder.string(), " to start with an empty one"));
  }
  options.on_damage(absl::StrCat(
      "the cache was damaged beyond repair, and starts empty; the old files are in ", kDamaged));
  return RenameFolder(folder, options.directory / kDamaged);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenAndRepair(const RepairOptions& options) {
  const auto open = [&]() -> absl::StatusOr<std::unique_ptr<Database>> {
    ASSIGN_OR_RETURN(auto database,
                     Database::Open(options.directory / kDatabaseFolder, options.database));
    if (database->has_lost_writes())
      options.on_damage(
          "the cache has lost its latest writes, to a power cut or a damaged write-ahead log");
    const absl::Status totals = Transaction::ReadTotals(*database).status();
    RETURN_IF_ERROR(absl::IsDataLoss(totals) ? RepairOpen(options, *database, {}) : totals);
    return database;
  };
  if (auto database = open(); !absl::IsDataLoss(database.status())) return database;
  RETURN_IF_ERROR(RepairClosed(options));
  return open();
}

absl::Status RepairOpen(const RepairOptions& options, Database& database,
                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const SalvageCounts counts, SalvageBeside(options, &database, stop));
  return database.Reopen([&] { return SwapInSalvaged(options, counts); });
}

}  // namespace shadercache
