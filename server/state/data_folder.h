#pragma once

#include "base/periodic_task.h"
#include "base/unique_fd.h"
#include "server/state/pin_set.h"
#include "server/state/revocation_list.h"
#include "shadercache/v1/admin.pb.h"
#include "storage/store.h"

namespace shadercache {

/// All that the daemon keeps on disk: a journal of what must last, and a cache that may be dropped.
/// Opening it migrates an earlier format, and finds and reports whatever has been lost.
/// Thread-safe.
class DataFolder {
 public:
  /// It sets the options' `is_pinned` and `on_damage` itself. Returns FailedPrecondition if the
  /// folder is in use, or of a later format.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(Store::Options options);
  /// Changes nothing, and fails where `Open` would for the folder's format or for lack of rights.
  static absl::Status Check(const std::filesystem::path& directory);
  /// Keeps other daemons out for as long as the result lives. The folder is made if it is new.
  static absl::StatusOr<UniqueFd> Lock(const std::filesystem::path& directory);
  ~DataFolder();

  Store& store() { return *store_; }
  Journal& journal() { return journal_; }
  Outbox& outbox() { return outbox_; }
  RevocationList& revocations() { return *revocations_; }
  PinSet& pins() { return *pins_; }

  /// Random, and the same for as long as the invalidation log is whole.
  uint64_t identity() const { return identity_; }
  /// Whether this opening found that the journal had lost writes.
  bool has_just_lost_journal() const { return has_just_lost_journal_; }
  v1::StoreHealth health() const;

  /// Records that withdrawals and pins may be missing, and takes a new identity.
  absl::Status DeclareJournalLost();
  /// For a backup's copy, whose cache is to go beside the journal that was backed up. The copy's
  /// own journal numbers its records past that one's, which would then look out of date.
  absl::Status LeaveNoRecordOfJournal();

 private:
  DataFolder(const std::filesystem::path& directory, UniqueFd lock);

  absl::Status Load(Store::Options options);
  absl::Status CheckJournal(bool is_lost);
  absl::Status RecordJournalInCache();
  void ReportDamage(const std::string& damage);
  void Maintain();

  const UniqueFd lock_;
  mutable Mutex damage_mutex_;
  v1::StoreHealth damage_ ABSL_GUARDED_BY(damage_mutex_);

  Journal journal_;
  Outbox outbox_{journal_};
  std::optional<PinSet> pins_;
  std::unique_ptr<Store> store_;
  std::optional<RevocationList> revocations_;
  std::atomic<uint64_t> identity_ = 0;
  bool has_just_lost_journal_ = false;

  // For one thread at a time.
  std::string journal_seen_at_first_;
  bool records_journal_ = true;
  uint64_t sequence_in_cache_ = 0;
  uint64_t round_ = 0;
  PeriodicTask maintenance_;
};

}  // namespace shadercache
