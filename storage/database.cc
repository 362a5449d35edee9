#include "storage/database.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>

#include <absl/strings/match.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/write_batch.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"
#include "storage/format_version.h"

namespace shadercache {
namespace {

constexpr size_t kLongestSearchedKey = 64;

absl::Status Translate(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound()) return absl::NotFoundError("");
  // A file that the manifest lists is gone.
  return status.IsCorruption() || status.IsPathNotFound()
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
  ErrorListener(std::atomic<bool>& is_damaged, std::atomic<bool>& is_stopped)
      : is_damaged_(is_damaged), is_stopped_(is_stopped) {}

  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recovers) override {
    *recovers = false;
  }
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    (error->IsCorruption() ? is_damaged_ : is_stopped_) = true;
  }

 private:
  std::atomic<bool>& is_damaged_;
  std::atomic<bool>& is_stopped_;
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

}  // namespace

Database::Database(std::filesystem::path directory, const Options& options)
    : directory_(std::move(directory)), options_(options) {}
// Its listener uses the other members until it has closed.
Database::~Database() { db_ = nullptr; }

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& directory,
                                                         const Options& options) {
  std::unique_ptr<Database> database(new Database(directory, options));
  RETURN_IF_ERROR(database->Attach());
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenDamaged(
    const std::filesystem::path& directory, const Options& options) {
  rocksdb::Options lenient = OptionsFor(options);
  lenient.create_if_missing = false;
  lenient.paranoid_checks = false;
  rocksdb::DB* db = nullptr;
  RETURN_IF_ERROR(Translate(rocksdb::DB::OpenForReadOnly(lenient, directory, &db)));
  std::unique_ptr<Database> database(new Database(directory, options));
  database->db_.reset(db);
  return database;
}

absl::Status Database::Attach() {
  // RocksDB would start afresh, and delete the tables.
  if (std::error_code error;
      !exists(directory_ / "CURRENT", error) &&
      BytesOfFiles(directory_, ".sst") + BytesOfFiles(directory_, ".log") > 0)
    return absl::DataLossError("the file CURRENT is gone");
  rocksdb::DB* db = nullptr;
  rocksdb::Options options = OptionsFor(options_);
  options.listeners.push_back(std::make_shared<ErrorListener>(is_damaged_, is_stopped_));
  is_stopped_ = false;
  const rocksdb::Status status = rocksdb::DB::Open(options, directory_, &db);
  db_.reset(db);
  unwritable_ = Translate(status);
  if (!absl::IsUnavailable(unwritable_)) return unwritable_;
  is_stopped_ = true;
  if (absl::StrContains(status.ToString(), "lock ")) return InUse(directory_.parent_path());
  if (!rocksdb::DB::OpenForReadOnly(options, directory_, &db).ok()) return unwritable_;
  db_.reset(db);
  return absl::OkStatus();
}

template <typename Call>
absl::Status Database::With(const Call& call) const {
  const std::shared_lock lock(opening_mutex_);
  if (db_ == nullptr) return absl::UnavailableError("the store could not be opened again");
  absl::Status status = Translate(call(*db_));
  if (absl::IsDataLoss(status)) is_damaged_ = true;
  return status;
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
  absl::Status refusal;
  RETURN_IF_ERROR(With([&](rocksdb::DB& db) {
    refusal = unwritable_;
    return refusal.ok() ? db.Write(options, &batch) : rocksdb::Status::OK();
  }));
  return refusal;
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
  const std::lock_guard lock(opening_mutex_);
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
    const rocksdb::Status status = rocksdb::Checkpoint::Create(&db, &made);
    const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
    return status.ok() ? checkpoint->CreateCheckpoint(folder) : status;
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
