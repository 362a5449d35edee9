#include "storage/backup.h"

#include <fstream>
#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "storage/format_version.h"
#include "storage/random_identity.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

constexpr char kSums[] = "SHA256SUMS";

std::string SumOf(const std::string& name, const std::string& bytes) {
  return absl::StrCat(Digest::Of(bytes).hex(), "  ", name);
}

absl::Status CopyChecked(const fs::path& backup, const fs::path& to) {
  ASSIGN_OR_RETURN(const std::string list, ReadWholeFile(backup / kSums));
  std::istringstream sums(list);
  std::set<std::string> names;
  for (std::string line; std::getline(sums, line);) {
    const std::string name = line.substr(std::min(line.size(), 2 * Digest::kSize + 2));
    const absl::StatusOr<std::string> bytes = ReadWholeFile(backup / name);
    if (!bytes.ok()) return absl::DataLossError(bytes.status().message());
    if (SumOf(name, *bytes) != line)
      return absl::DataLossError((backup / name).string() + " does not match its checksum");
    names.insert(name);
    if (fs::path(name).parent_path() != kDatabaseFolder) continue;
    if (!(std::ofstream(to / fs::path(name).filename(), std::ios::binary) << *bytes << std::flush))
      return absl::UnavailableError("cannot write to " + to.string());
  }
  // The first is listed last, so a list that has it was not cut off.
  // Without the other, RocksDB would start afresh.
  if (!names.contains(kFormatFile) || !names.contains(fs::path(kDatabaseFolder) / "CURRENT"))
    return absl::DataLossError("its SHA256SUMS leaves files out");
  return CheckFormat(backup);
}

absl::StatusOr<Totals> GiveNewIdentity(const fs::path& folder) {
  ASSIGN_OR_RETURN(const auto database, Database::Open(folder, {}));
  ASSIGN_OR_RETURN(Totals totals, Ledger::ReadTotals(*database));
  totals.identity = RandomIdentity();
  RETURN_IF_ERROR(Ledger(*database, totals).Commit());
  return totals;
}

}  // namespace

absl::Status BackUp(Store& store,
                    const std::function<bool(const std::string&, const std::string&)>& take) {
  return store.WithSnapshot([&](const fs::path& snapshot) -> absl::Status {
    std::vector<std::string> names;
    std::error_code error;
    for (const fs::path& file : fs::directory_iterator(snapshot / kDatabaseFolder, error))
      names.push_back(file.lexically_relative(snapshot));
    if (error) return absl::UnavailableError(error.message());
    names.emplace_back(kFormatFile);
    std::string sums;
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(snapshot / name));
      if (!take(name, bytes)) return absl::CancelledError();
      absl::StrAppend(&sums, SumOf(name, bytes), "\n");
    }
    return take(kSums, sums) ? absl::OkStatus() : absl::CancelledError();
  });
}

absl::StatusOr<Totals> Restore(const fs::path& backup, const fs::path& directory) {
  std::error_code error;
  if (exists(directory / kDatabaseFolder, error)) {
    return absl::FailedPreconditionError(
        directory.string() + " has a store already; stop its daemon, and move it away first");
  }
  RETURN_IF_ERROR(ClaimDirectory(directory));
  const fs::path partial = directory / "rocksdb.restoring";
  const auto discard = [&] { remove_all(partial, error); };
  discard();
  const absl::Cleanup at_last = discard;
  create_directory(partial, error);
  RETURN_IF_ERROR(CopyChecked(backup, partial));
  ASSIGN_OR_RETURN(Totals totals, GiveNewIdentity(partial));
  RETURN_IF_ERROR(SyncFileSystemOf(partial));
  rename(partial, directory / kDatabaseFolder, error);
  if (error) return absl::UnavailableError(absl::StrCat(directory.string(), ": ", error.message()));
  return totals;
}

}  // namespace shadercache
