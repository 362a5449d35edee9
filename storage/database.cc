#include "storage/database.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>

#include <absl/strings/match.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr size_t kLongestSearchedKey = 64;

absl::Status Translate(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound()) return absl::NotFoundError("");
  // A file that the manifest lists is gone, or a damaged one names what RocksDB does not know.
  return status.IsCorruption() || status.IsPathNotFound() || status.IsInvalidArgument() ||
                 status.IsNotSupported()
             ? absl::DataLossError(status.ToString())
             : absl::UnavailableError(status.ToString());
}

// RocksDB's own log would count against the cap, and its errors reach us as statuses anyway.
class SilentLogger final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// RocksDB's own recovery is no use: it takes every error but a full disk for fatal, and can go on
// with a write-ahead log that has failed, which aborts the process.
class ErrorListener final : public rocksdb::EventListener {
 public:
  explicit ErrorListener(std::function<void(const absl::Status&)> on_error)
      : on_error_(std::move(on_error)) {}

  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recovers) override {
    *recovers = false;
  }
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    on_error_(Translate(*error));
  }

 private:
  const std::function<void(const absl::Status&)> on_error_;
};

uint64_t BytesOfFiles(const std::filesystem::path& directory, std::string_view ending = "") {
  uint64_t bytes = 0;
  std::error_code vanished;
  for (const auto& file : std::filesystem::directory_iterator(directory, vanished)) {
    if (!file.path().native().ends_with(ending)) continue;
    const uint64_t size = file.file_size(vanished);
    if (!vanished) bytes += size;
  }
  return bytes;
}

// The write-ahead log, the manifest, a compaction's output and all that awaits compaction count
// against the cap, so each gets a share of it.
void FitWithin(uint64_t max_bytes, rocksdb::Options& options) {
  const uint64_t share = std::max<uint64_t>(max_bytes / 256, 64 << 10);
  const uint64_t file_bytes = std::min<uint64_t>(share, 32 * kMiB);
  options.write_buffer_size = file_bytes;
  options.target_file_size_base = file_bytes;
  options.max_bytes_for_level_base = 4 * file_bytes;
  options.max_compaction_bytes = std::min(12 * share, 25 * file_bytes);
  options.max_manifest_file_size = std::clamp<uint64_t>(max_bytes / 128, 16 << 10, 8 * kMiB);
  options.level_compaction_dynamic_level_bytes = true;
  options.allow_fallocate = false;

  // Writers that outrun compaction wait for it. Its backlog is counted in bytes to rewrite, which
  // is over ten times the room that it takes.
  options.level0_stop_writes_trigger = std::min<uint64_t>(6 * share / file_bytes, 20);
  options.hard_pending_compaction_bytes_limit = 128 * share;
  // Slowing them down first would only start the wait sooner.
  options.level0_slowdown_writes_trigger = options.level0_stop_writes_trigger;
  options.soft_pending_compaction_bytes_limit = options.hard_pending_compaction_bytes_limit;
}

rocksdb::Options OptionsFor(const Database::Options& ours) {
  rocksdb::Options options;
  if (ours.env != nullptr) options.env = ours.env;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  // It would write the host's name into every table, and so into backups.
  options.db_host_id = "";
  options.max_open_files = 512;
  FitWithin(ours.max_bytes, options);
  // A miss asks for several keys that are absent.
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;

  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(64 * kMiB);
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Fixed, so that a newer RocksDB does not change the stored format by itself.
  tables.format_version = 5;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  return options;
}

// RocksDB 7 gives a raw pointer, and RocksDB 11 only a unique one.
template <typename Open>
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenWith(const Open& open) {
#if ROCKSDB_MAJOR >= 10
  std::unique_ptr<rocksdb::DB> db;
  RETURN_IF_ERROR(Translate(open(&db)));
  return db;
#else
  rocksdb::DB* db = nullptr;
  RETURN_IF_ERROR(Translate(open(&db)));
  return std::unique_ptr<rocksdb::DB>(db);
#endif
}

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenForReading(const rocksdb::Options& options,
                                                            const std::string& directory) {
  return OpenWith([&](auto* db) { return rocksdb::DB::OpenForReadOnly(options, directory, db); });
}

// It reads the file itself, and not what RocksDB has cached of it.
rocksdb::Status CheckTable(const rocksdb::Options& options, const std::string& path,
                           bool every_block) {
  rocksdb::SstFileReader table(options);
  rocksdb::Status status = table.Open(path);
  if (!status.ok()) return status;
  if (every_block) return table.VerifyChecksum();
  const std::unique_ptr<rocksdb::Iterator> at(table.NewIterator({}));
  // Past every key, so that it reads the index and no data block.
  at->Seek("\xff");
  return at->status();
}

}  // namespace

Database::Database(std::filesystem::path directory, const Options& options)
    : directory_(std::move(directory)), options_(options) {}

// Its listener uses the other members until it has closed.
Database::~Database() {
  const bool was_open = std::exchange(db_, nullptr) != nullptr;
  if (was_open && marker_ != nullptr) marker_->RecordManifest();
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& directory,
                                                         const Options& options) {
  std::unique_ptr<Database> database(new Database(directory, options));
  const WriterLock lock(database->opening_mutex_);
  RETURN_IF_ERROR(database->Attach());
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::Rebuild(const std::filesystem::path& from,
                                                            const std::filesystem::path& to,
                                                            const Options& options) {
  std::error_code error;
  create_directory(to, error);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(from, error)) {
    if (file.extension() != ".sst" && file.extension() != ".log") continue;
    create_hard_link(file, to / file.filename(), error);
    // Not every file system has links.
    if (error) copy_file(file, to / file.filename(), error);
    if (error && exists(file))
      return absl::UnavailableError(file.string() + ": " + error.message());
  }
  rocksdb::Options lenient = OptionsFor(options);
  lenient.paranoid_checks = lenient.force_consistency_checks = false;
  const rocksdb::Status repaired = rocksdb::RepairDB(to, lenient);
  if (!repaired.ok())
    return repaired.IsIOError() ? Translate(repaired) : absl::DataLossError(repaired.ToString());
  std::unique_ptr<Database> database(new Database(to, options));
  const WriterLock lock(database->opening_mutex_);
  ASSIGN_OR_RETURN(database->db_, OpenForReading(lenient, to));
  return database;
}

absl::Status Database::Attach() {
  // In either case RocksDB would take what it finds for the whole, and delete the other tables.
  if (std::error_code error;
      !exists(directory_ / "CURRENT", error) &&
      BytesOfFiles(directory_, ".sst") + BytesOfFiles(directory_, ".log") > 0)
    return absl::DataLossError("the file CURRENT is gone");
  marker_ = std::make_unique<WriteMarker>(directory_);
  if (marker_->IsManifestDamaged()) return absl::DataLossError("the manifest is damaged");

  rocksdb::Options options = OptionsFor(options_);
  options.listeners.push_back(std::make_shared<ErrorListener>([this](const absl::Status& error) {
    if (absl::IsDataLoss(error)) {
      is_damaged_ = true;
    } else {
      SetWriteError(error);
    }
  }));
  SetWriteError(absl::OkStatus());
  auto opened = OpenWith([&](auto* db) { return rocksdb::DB::Open(options, directory_, db); });
  if (absl::IsUnavailable(opened.status())) {
    if (absl::StrContains(opened.status().message(), "lock "))
      return absl::FailedPreconditionError(directory_.string() + " is in use by another daemon");
    SetWriteError(opened.status());
    if (auto for_reading = OpenForReading(options, directory_);
        for_reading.ok() || absl::IsDataLoss(for_reading.status()))
      opened = std::move(for_reading);
  }
  ASSIGN_OR_RETURN(db_, std::move(opened));
  has_lost_writes_ = db_->GetLatestSequenceNumber() < marker_->sequence();
  marker_->RecordSequence(db_->GetLatestSequenceNumber());
  marker_->RecordManifest();
  return absl::OkStatus();
}

absl::Status Database::write_error() const {
  const MutexLock lock(error_mutex_);
  return write_error_;
}

void Database::SetWriteError(absl::Status error) {
  const MutexLock lock(error_mutex_);
  write_error_ = std::move(error);
}

void Database::RecordManifest() {
  const ReaderLock lock(opening_mutex_);
  if (db_ != nullptr) marker_->RecordManifest();
}

template <typename Call>
absl::Status Database::With(const Call& call) const {
  const ReaderLock lock(opening_mutex_);
  if (db_ == nullptr) return absl::UnavailableError("the store could not be opened again");
  absl::Status status = Translate(call(*db_));
  if (absl::IsDataLoss(status)) is_damaged_ = true;
  return status;
}

bool Database::CanOpenTable(const std::filesystem::path& table, const Options& options) {
  return CheckTable(OptionsFor(options), table, /*every_block=*/false).ok();
}

bool Database::CanOpenAllTables() const {
  const rocksdb::Options options = OptionsFor(options_);
  return With([&](rocksdb::DB& db) {
           std::vector<rocksdb::LiveFileMetaData> tables;
           db.GetLiveFilesMetaData(&tables);
           for (const rocksdb::LiveFileMetaData& table : tables) {
             if (auto status =
                     CheckTable(options, table.db_path + table.name, /*every_block=*/false);
                 !status.ok())
               return status;
           }
           return rocksdb::Status::OK();
         })
      .ok();
}

absl::StatusOr<std::string> Database::Get(const std::string& key) const {
  std::string value;
  RETURN_IF_ERROR(With([&](rocksdb::DB& db) { return db.Get({}, key, &value); }));
  return value;
}

absl::Status Database::Write(const Changes& changes, Durability durability) {
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : changes)
    RETURN_IF_ERROR(Translate(value ? batch.Put(key, *value) : batch.Delete(key)));
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kThroughPowerCut;
  RETURN_IF_ERROR(write_error());
  return With([&](rocksdb::DB& db) ABSL_SHARED_LOCKS_REQUIRED(opening_mutex_) {
    rocksdb::Status status = db.Write(options, &batch);
    if (status.ok()) marker_->RecordSequence(db.GetLatestSequenceNumber());
    return status;
  });
}

absl::Status Database::Scan(const std::string& prefix, const std::string& first,
                            const Visit& visit) const {
  // With a bound, RocksDB does not wade through the deleted keys that follow.
  std::string end = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
  ++end.back();
  const rocksdb::Slice upper_bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &upper_bound;
  return With([&](rocksdb::DB& db) {
    const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator(options));
    at->Seek(first);
    while (at->Valid() && visit(at->key().ToString(), at->value().ToString())) at->Next();
    return at->status();
  });
}

absl::Status Database::ScanPastDamage(const std::string& prefix, const Visit& visit) const {
  for (std::optional<std::string> at = prefix; at; at = FirstReadableAfter(*at, prefix)) {
    absl::Status status = Scan(prefix, *at, [&](const std::string& key, const std::string& value) {
      at = key;
      return visit(key, value);
    });
    if (!absl::IsDataLoss(status)) return status;
  }
  return absl::OkStatus();
}

// Takes the key for a number. It tries ever longer strides, and then halves its way back.
std::optional<std::string> Database::FirstReadableAfter(std::string key,
                                                        const std::string& prefix) const {
  key.resize(std::max(key.size() + 1, kLongestSearchedKey));
  std::optional<std::string> readable;
  const auto try_bit = [&](size_t bit) {
    const int mask = 0x80 >> bit % 8;
    if ((key[bit / 8] & mask) != 0) return;
    std::string further = key.substr(0, bit / 8 + 1);
    further.back() = static_cast<char>((further.back() | mask) & -mask);
    if (absl::IsDataLoss(Scan(prefix, further, [](const auto&, const auto&) { return false; }))) {
      key = further.append(key.size() - further.size(), '\0');
    } else {
      readable = further;
    }
  };
  size_t bit = 8 * key.size();
  while (!readable && bit > 8 * prefix.size()) try_bit(--bit);
  while (readable && ++bit < 8 * key.size()) try_bit(bit);
  return readable;
}

bool Database::HasRoomToReopen() const {
  constexpr uint64_t kSlack = 256 << 10;
  const std::filesystem::path probe = directory_ / "probe";
  const UniqueFd file(open(probe.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  unlink(probe.c_str());
  // The write-ahead log becomes a table.
  return file.valid() &&
         posix_fallocate(file.get(), 0, BytesOfFiles(directory_, ".log") + kSlack) == 0;
}

absl::Status Database::Reopen(const std::function<absl::Status()>& change) {
  const WriterLock lock(opening_mutex_);
  db_ = nullptr;
  absl::Status status = change();
  const bool is_unchanged = !status.ok();
  status.Update(Attach());
  is_damaged_ = is_unchanged || absl::IsDataLoss(status);
  return status;
}

absl::Status Database::Checkpoint(const std::filesystem::path& folder) {
  return With([&](rocksdb::DB& db) {
    rocksdb::Checkpoint* made = nullptr;
    rocksdb::Status status = rocksdb::Checkpoint::Create(&db, &made);
    const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
    if (status.ok()) status = checkpoint->CreateCheckpoint(folder);
    if (status.ok() && WriteMarker(directory_).IsManifestDamaged())
      return rocksdb::Status::Corruption("the manifest");
    const rocksdb::Options options = OptionsFor(options_);
    std::error_code error;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, error)) {
      if (status.ok() && file.extension() == ".sst")
        status = CheckTable(options, file, /*every_block=*/true);
    }
    return status;
  });
}

uint64_t Database::FileBytes() const { return BytesOfFiles(directory_); }

absl::Status Database::Compact() {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  return With([&](rocksdb::DB& db) { return db.CompactRange(options, nullptr, nullptr); });
}

void Database::StopCompacting() {
  With([](rocksdb::DB& db) {
    db.DisableManualCompaction();
    return rocksdb::Status::OK();
  }).IgnoreError();
}

}  // namespace shadercache
