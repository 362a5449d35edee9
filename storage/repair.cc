#include "storage/repair.h"

#include <absl/cleanup/cleanup.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "storage/format_version.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

constexpr char kSalvaged[] = "rocksdb.salvaged";
constexpr char kDamaged[] = "rocksdb.damaged";

void Remove(const fs::path& folder) {
  std::error_code absent;
  remove_all(folder, absent);
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  Remove(to);
  std::error_code error;
  rename(from, to, error);
  return error ? absl::UnavailableError("cannot rename " + from.string() + ": " + error.message())
               : absl::OkStatus();
}

absl::Status SalvageBeside(const RepairOptions& options, Database& damaged, uint64_t log_head,
                           const std::stop_token& stop) {
  const fs::path folder = options.directory / kSalvaged;
  Remove(folder);
  absl::Cleanup unless_whole = [&] { Remove(folder); };
  ASSIGN_OR_RETURN(const auto fresh, Database::Open(folder, options.database));
  RETURN_IF_ERROR(Salvage(damaged, *fresh, options.hold_of_note, log_head, stop));
  std::move(unless_whole).Cancel();
  return absl::OkStatus();
}

fs::path CurrentManifest(const fs::path& folder) {
  const std::string current = ReadWholeFile(folder / "CURRENT").value_or("");
  return folder / fs::path(current.substr(0, current.find('\n'))).filename();
}

// After a power cut some file systems show zeros for sectors that they never wrote. RocksDB bears
// with a manifest that ends too soon, but not with that. Returns whether there were any.
bool CutZerosOffManifest(const fs::path& folder) {
  constexpr size_t kSector = 512;
  const fs::path manifest = CurrentManifest(folder);
  const std::string bytes = ReadWholeFile(manifest).value_or("");
  const size_t written = (bytes.find_last_not_of('\0') + kSector) / kSector * kSector;
  if (written >= bytes.size()) return false;
  std::error_code error;
  resize_file(manifest, written, error);
  return !error;
}

// Returns whether it named no manifest, and now does.
bool PointCurrentAtNewestManifest(const fs::path& folder) {
  std::error_code error;
  if (is_regular_file(CurrentManifest(folder), error)) return false;
  std::string newest;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    const std::string name = file.filename();
    if (name.starts_with("MANIFEST-") &&
        std::pair(name.size(), name) > std::pair(newest.size(), newest))
      newest = name;
  }
  return !newest.empty() && std::ofstream(folder / "CURRENT") << newest << '\n' << std::flush;
}

absl::Status Swap(const fs::path& directory) {
  RETURN_IF_ERROR(Rename(directory / kDatabaseFolder, directory / kDamaged));
  RETURN_IF_ERROR(Rename(directory / kSalvaged, directory / kDatabaseFolder));
  Remove(directory / kDamaged);
  return absl::OkStatus();
}

}  // namespace

absl::Status RepairOpen(const RepairOptions& options, Database& database, uint64_t log_head,
                        const std::stop_token& stop) {
  RETURN_IF_ERROR(SalvageBeside(options, database, log_head, stop));
  return database.Reopen([&] { return Swap(options.directory); });
}

absl::Status RepairClosed(const RepairOptions& options) {
  const fs::path folder = options.directory / kDatabaseFolder;
  if ((PointCurrentAtNewestManifest(folder) || CutZerosOffManifest(folder)) &&
      Database::Open(folder, options.database).ok())
    return absl::OkStatus();
  absl::StatusOr<std::unique_ptr<Database>> damaged =
      Database::OpenDamaged(folder, options.database);
  if (std::error_code error;
      absl::IsDataLoss(damaged.status()) || !exists(folder / "CURRENT", error))
    return Rename(folder, options.directory / kDamaged);
  RETURN_IF_ERROR(damaged.status());
  RETURN_IF_ERROR(SalvageBeside(options, **damaged, 0, {}));
  damaged->reset();
  return Swap(options.directory);
}

}  // namespace shadercache
