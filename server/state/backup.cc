#include "server/state/backup.h"

#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "server/state/format_file.h"
#include "server/state/row_names.h"
#include "storage/durable_file.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

constexpr char kSumsFile[] = "SHA256SUMS";

std::string SumLine(const std::string& name, const std::string& bytes) {
  return absl::StrCat(Digest::Of(bytes).hex(), "  ", name);
}

bool BelongsInDataFolder(const std::string& name) {
  return fs::path(name).parent_path() == kDatabaseFolder || name == kFormatFile ||
         std::ranges::count(Journal::kFileNames, name) > 0;
}

absl::Status CopyChecked(const fs::path& backup, const fs::path& to) {
  ASSIGN_OR_RETURN(const std::string sums, ReadWholeFile(backup / kSumsFile));
  std::error_code error;
  create_directories(to / kDatabaseFolder, error);
  std::set<std::string> names;
  for (const absl::string_view line : absl::StrSplit(sums, '\n', absl::SkipEmpty())) {
    const std::string name(absl::ClippedSubstr(line, 2 * Digest::kSize + 2));
    const absl::StatusOr<std::string> bytes = ReadWholeFile(backup / name);
    if (!bytes.ok()) return absl::DataLossError(bytes.status().message());
    if (SumLine(name, *bytes) != line)
      return absl::DataLossError((backup / name).string() + " does not match its checksum");
    names.insert(name);
    if (BelongsInDataFolder(name)) RETURN_IF_ERROR(ReplaceDurably(to / name, *bytes));
  }
  // FORMAT is listed last, so a list that has it was not cut off.
  if (!names.contains(kFormatFile) || !names.contains(fs::path(kDatabaseFolder) / "CURRENT"))
    return absl::DataLossError("its SHA256SUMS leaves files out");
  return absl::OkStatus();
}

absl::Status MoveInto(const fs::path& directory, const fs::path& file) {
  std::error_code error;
  rename(file, directory / file.filename(), error);
  return error ? absl::UnavailableError(absl::StrCat(directory.string(), ": ", error.message()))
               : absl::OkStatus();
}

// Erases from the backup's cache what was purged after the backup, and gives the kept journal the
// withdrawals and pins that it has lost.
absl::Status Reconcile(DataFolder& backup, Journal& kept) {
  // An entry of version 0.1 does not say when it was stored, so the revocation list alone would let
  // it pass.
  std::vector<Digest> purged;
  for (const auto& [number, bytes] :
       kept.List(RevocationList::kLinePrefix, SortableHex(backup.revocations().head()))) {
    if (v1::Invalidation line; line.ParseFromString(bytes) && IsPurge(line))
      purged.push_back(Digest::Trusted(line.key()));
  }
  RETURN_IF_ERROR(backup.store().Erase(purged, RemovalCause::kPurged));
  if (kept.Get(row_names::kLostAt) == backup.journal().Get(row_names::kLostAt))
    return absl::OkStatus();

  // The journal was lost after the backup was made, so the backup has rows that it lacks.
  Journal::Changes forgotten;
  for (const char* prefix :
       {RevocationList::kLinePrefix, row_names::kPinPrefix, row_names::kPinnedKeysPrefix}) {
    for (const auto& [name, value] : backup.journal().List(prefix)) {
      if (kept.Get(prefix + name).empty()) forgotten[prefix + name] = value;
    }
  }
  return kept.Write(forgotten);
}

}  // namespace

absl::Status BackUp(DataFolder& folder,
                    const std::function<bool(const std::string&, const std::string&)>& take) {
  std::string sums;
  const auto send = [&](const std::string& name, const std::string& bytes) {
    absl::StrAppend(&sums, SumLine(name, bytes), "\n");
    return take(name, bytes) ? absl::OkStatus() : absl::CancelledError();
  };
  const absl::Status sent =
      folder.store().WithSnapshot([&](const fs::path& snapshot) -> absl::Status {
        std::error_code error;
        for (const fs::path& file : fs::directory_iterator(snapshot, error)) {
          ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(file));
          RETURN_IF_ERROR(send(kDatabaseFolder / file.filename(), bytes));
        }
        return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
      });
  if (absl::IsDataLoss(sent))
    return absl::DataLossError(absl::StrCat("the cache is damaged (", sent.message(),
                                            "); back up again once the daemon has repaired it"));
  RETURN_IF_ERROR(sent);
  // After the cache, so that it knows all that the cache does.
  const std::string journal = folder.journal().Snapshot();
  for (const char* name : Journal::kFileNames) RETURN_IF_ERROR(send(name, journal));
  RETURN_IF_ERROR(send(kFormatFile, FormatFileContents()));
  return take(kSumsFile, sums) ? absl::OkStatus() : absl::CancelledError();
}

absl::StatusOr<Restored> Restore(const fs::path& backup, Store::Options options) {
  const fs::path directory = options.directory;
  std::error_code error;
  if (exists(directory / kDatabaseFolder, error)) {
    return absl::FailedPreconditionError(absl::StrCat(
        directory.string(), " has a store already; stop its daemon, and move away ",
        (directory / kDatabaseFolder).string(),
        " alone, since the journal beside it has what was withdrawn after the backup"));
  }
  RETURN_IF_ERROR(ReadWholeFile(backup / kSumsFile).status());
  ASSIGN_OR_RETURN(const UniqueFd lock, DataFolder::Lock(directory));
  Journal journal(directory, [](const std::string&) {});
  const std::string lineage = journal.Get(row_names::kLineage);
  Restored restored{.kept_journal = !lineage.empty()};

  // Opening the copy checks it, and migrates one of an earlier format.
  const fs::path staging = options.directory = directory / "restoring";
  remove_all(staging, error);
  const absl::Cleanup at_last = [&] { remove_all(staging, error); };
  RETURN_IF_ERROR(CopyChecked(backup, staging));
  // The daemon's own cap may be any, and the copy must stay whole until that is known.
  options.max_bytes = uint64_t{1} << 50;
  {
    ASSIGN_OR_RETURN(const std::unique_ptr<DataFolder> copy, DataFolder::Open(std::move(options)));
    restored.entries = copy->store().totals().count(RecordKind::kShader);
    if (!restored.kept_journal) {
      RETURN_IF_ERROR(copy->DeclareJournalLost());
    } else if (lineage != copy->journal().Get(row_names::kLineage)) {
      return absl::FailedPreconditionError(
          directory.string() +
          " has the journal of another store; move the whole folder away first");
    } else if (!journal.may_have_lost_writes()) {
      RETURN_IF_ERROR(Reconcile(*copy, journal));
    }
    if (restored.kept_journal) RETURN_IF_ERROR(copy->LeaveNoRecordOfJournal());
  }
  for (const char* name : Journal::kFileNames) {
    if (!restored.kept_journal) RETURN_IF_ERROR(MoveInto(directory, staging / name));
  }
  for (const char* name : {kFormatFile, kDatabaseFolder})
    RETURN_IF_ERROR(MoveInto(directory, staging / name));
  RETURN_IF_ERROR(SyncFileSystemOf(directory));
  return restored;
}

}  // namespace shadercache
