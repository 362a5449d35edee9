#include "server/state/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/valid_utf8.h"
#include "server/common/log.h"
#include "server/state/format_file.h"
#include "server/state/migration.h"
#include "server/state/row_names.h"
#include "storage/durable_file.h"
#include "storage/random_identity.h"
#include "storage/rows.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kMaintenanceInterval(1);
constexpr uint64_t kRoundsPerJournalCheck = 600;
// How long each start goes on saying that the journal was lost.
constexpr std::chrono::seconds kLossIsNewsFor = std::chrono::days(14);
// A line takes about 150 bytes of memory and of each file.
constexpr uint64_t kCacheBytesPerLineKept = 6000;
constexpr uint64_t kMostLinesKept = 65'536;

// The row `row_names::kJournalSeen`.
struct JournalSeen {
  uint64_t lineage;
  uint64_t sequence;
  uint64_t log_head;
};

JournalSeen ReadJournalSeen(const Store& store) {
  const std::string row = store.view().ReadMetadata(row_names::kJournalSeen).value_or("");
  return {rows::Unpack(row, 0), rows::Unpack(row, 1), rows::Unpack(row, 2)};
}

absl::Status NoRightsTo(const std::filesystem::path& path, int error = errno) {
  return absl::UnavailableError(
      absl::StrCat("cannot write to ", path.string(), ": ", std::strerror(error)));
}

}  // namespace

absl::Status DataFolder::Check(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::path nearest = absolute(directory / kDatabaseFolder, error);
  while (!exists(nearest, error) && nearest.has_relative_path()) nearest = nearest.parent_path();
  if (access((nearest / "").c_str(), R_OK | W_OK | X_OK) != 0) return NoRightsTo(directory);
  // A journal that another user wrote must not be taken for a lost one.
  for (const char* name : Journal::kFileNames) {
    if (access((directory / name).c_str(), R_OK | W_OK) != 0 && errno == EACCES)
      return NoRightsTo(directory / name);
  }
  return ReadFormat(directory).status();
}

absl::StatusOr<UniqueFd> DataFolder::Lock(const std::filesystem::path& directory) {
  RETURN_IF_ERROR(Check(directory));
  if (std::error_code error; !create_directories(directory, error) && error)
    return NoRightsTo(directory, error.value());
  UniqueFd folder(open(directory.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return absl::FailedPreconditionError(directory.string() + " is in use by another daemon");
  return folder;
}

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(Store::Options options) {
  ASSIGN_OR_RETURN(UniqueFd lock, Lock(options.directory));
  std::unique_ptr<DataFolder> folder(new DataFolder(options.directory, std::move(lock)));
  RETURN_IF_ERROR(folder->Load(std::move(options)));
  return folder;
}

DataFolder::DataFolder(const std::filesystem::path& directory, UniqueFd lock)
    : lock_(std::move(lock)),
      journal_(directory, [this](const std::string& damage) { ReportDamage(damage); }) {}

DataFolder::~DataFolder() {
  maintenance_.Stop();
  if (!revocations_) return;
  // This is the last chance to mend the files from memory.
  journal_.Maintain(/*verify=*/true);
  Maintain();
}

absl::Status DataFolder::Load(Store::Options options) {
  const std::filesystem::path directory = options.directory;
  options.on_damage = [this](const std::string& damage) { ReportDamage(damage); };
  ASSIGN_OR_RETURN(const int format, ReadFormat(directory));
  std::error_code error;
  const bool had_journal = journal_.sequence() != 0;
  const bool had_cache = exists(directory / kDatabaseFolder, error);
  if (had_journal && !had_cache)
    LogWarning("the cache is gone, and starts empty; withdrawals and pins are kept");
  if (had_journal && format == 0) ReportDamage("the file FORMAT was damaged; nothing is lost");

  bool is_lost = journal_.may_have_lost_writes() || (format == kFormat && !had_journal);
  if (format != kFormat && had_cache) {
    ASSIGN_OR_RETURN(const bool was_damaged, MigrateFormat1({directory,
                                                             {options.max_bytes, options.env},
                                                             options.blob_of_metadata,
                                                             options.on_damage},
                                                            journal_));
    is_lost = is_lost || was_damaged;
    if (format == 1) LogInfo("migrated the store to format 2, which version 0.1 cannot open");
  }

  pins_.emplace(journal_, outbox_);
  options.is_pinned = [this](const Digest& key) { return pins_->Contains(key); };
  ASSIGN_OR_RETURN(store_, Store::Open(std::move(options)));
  journal_seen_at_first_ = store_->view().ReadMetadata(row_names::kJournalSeen).value_or("");
  RETURN_IF_ERROR(CheckJournal(is_lost));
  revocations_.emplace(
      journal_, outbox_,
      std::min(kMostLinesKept, store_->LiveBytesAllowed() / kCacheBytesPerLineKept));
  RecordJournalInCache().IgnoreError();
  if (format != kFormat)
    RETURN_IF_ERROR(ReplaceDurably(directory / kFormatFile, FormatFileContents()));

  maintenance_.Start([this] {
    Maintain();
    return kMaintenanceInterval;
  });
  return absl::OkStatus();
}

// Gives a new journal its identity, and one that has lost writes another.
absl::Status DataFolder::CheckJournal(bool is_lost) {
  const JournalSeen seen = ReadJournalSeen(*store_);
  uint64_t lineage = ParseHex(journal_.Get(row_names::kLineage));
  has_just_lost_journal_ =
      is_lost ||
      (seen.lineage != 0 && (seen.lineage != lineage || seen.sequence > journal_.sequence()));
  if (has_just_lost_journal_) {
    RETURN_IF_ERROR(DeclareJournalLost());
  } else if (lineage == 0) {
    const std::string identity = SortableHex(RandomIdentity());
    RETURN_IF_ERROR(
        journal_.Write({{row_names::kIdentity, identity}, {row_names::kLineage, identity}}));
  }
  identity_ = ParseHex(journal_.Get(row_names::kIdentity));

  if (const uint64_t lost_at = health().journal_lost_at();
      lost_at + kLossIsNewsFor.count() > UnixSeconds()) {
    Log(LogLevel::kError,
        "the journal was lost or restored from a backup, so withdrawals, purges, pins and jobs may "
        "be missing; "
        "repeat recent purges and pins, run reverify, and make packs anew",
        {{"at", absl::FormatTime(absl::FromUnixSeconds(lost_at), absl::UTCTimeZone())}});
  }
  return absl::OkStatus();
}

absl::Status DataFolder::DeclareJournalLost() {
  const JournalSeen seen = ReadJournalSeen(*store_);
  const auto row = [&](const char* name) { return ParseHex(journal_.Get(name)); };
  const uint64_t identity = RandomIdentity();
  // It stays the same store, whose backups can still be restored.
  uint64_t lineage = row(row_names::kLineage);
  if (lineage == 0) lineage = seen.lineage != 0 ? seen.lineage : identity;
  RETURN_IF_ERROR(journal_.Write(
      {{row_names::kIdentity, SortableHex(identity)},
       {row_names::kLineage, SortableHex(lineage)},
       {row_names::kLostAt, SortableHex(UnixSeconds())},
       // Later purges must have higher numbers than those that the cache's entries were stored
       // after.
       {RevocationList::kHeadRow,
        SortableHex(std::max(row(RevocationList::kHeadRow), seen.log_head))},
       // A fleet's log is applied again from its start, which brings back most of what was lost.
       {row_names::kFleetPosition, std::nullopt}}));
  identity_ = identity;
  return absl::OkStatus();
}

absl::Status DataFolder::LeaveNoRecordOfJournal() {
  maintenance_.Stop();
  records_journal_ = false;
  return store_->Change([&](Transaction& transaction) {
    return transaction.SetMetadata(row_names::kJournalSeen, journal_seen_at_first_);
  });
}

absl::Status DataFolder::RecordJournalInCache() {
  const uint64_t sequence = journal_.sequence();
  if (!records_journal_ || sequence == sequence_in_cache_) return absl::OkStatus();
  const std::string seen =
      rows::Pack({ParseHex(journal_.Get(row_names::kLineage)), sequence, revocations_->head()});
  RETURN_IF_ERROR(store_->Change([&](Transaction& transaction) {
    return transaction.SetMetadata(row_names::kJournalSeen, seen);
  }));
  sequence_in_cache_ = sequence;
  return absl::OkStatus();
}

void DataFolder::Maintain() {
  journal_.Maintain(/*verify=*/++round_ % kRoundsPerJournalCheck == 0);
  revocations_->Retry();
  RecordJournalInCache().IgnoreError();
}

void DataFolder::ReportDamage(const std::string& damage) {
  LogWarning("damage in the data folder", {{"what", damage}});
  const MutexLock lock(damage_mutex_);
  damage_.set_damage_found(damage_.damage_found() + 1);
  damage_.set_last_damage(damage);
}

v1::StoreHealth DataFolder::health() const {
  MutexLock lock(damage_mutex_);
  v1::StoreHealth health = damage_;
  lock.Unlock();
  health.set_cache_error(ValidUtf8(std::string(store_->write_error().message())));
  health.set_journal_error(ValidUtf8(std::string(journal_.error().message())));
  health.set_journal_lost_at(ParseHex(journal_.Get(row_names::kLostAt)));
  if (health.journal_lost_at() != 0) health.set_journal_loss_id(identity_ % UINT16_MAX + 1);
  return health;
}

}  // namespace shadercache
