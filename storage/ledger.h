#pragma once

#include <algorithm>
#include <functional>

#include "storage/database.h"
#include "storage/record.h"
#include "storage/use.h"

namespace shadercache {

/// One named hold on records.
struct PinId {
  ProjectId project = 0;
  uint64_t name = 0;

  friend bool operator==(const PinId&, const PinId&) = default;
};

/// The store's layout in the database, as docs/formats.md gives it.
///
/// An object is one transaction. What reads one row sees its changes, and what lists rows does not.
/// Any number may read at a time, and one may write.
class Ledger {
 public:
  static absl::StatusOr<Totals> ReadTotals(Database& database);

  Ledger(Database& database, const Totals& totals)
      : database_(database), totals_(totals), first_log_head_(totals.log_head) {}

  const Totals& totals() const { return totals_; }
  /// Greater each time.
  uint64_t Tick() { return ++totals_.clock; }
  /// One that adds to the log lasts through a power cut in any case, or a withdrawn shader could
  /// come back.
  absl::Status Commit(Database::Durability durability = Database::Durability::kThroughCrash);

  // Records. Changing one that is absent does nothing.

  absl::StatusOr<Record> ReadRecord(const Digest& key) const;
  /// Replaces any record under `key`, and keeps its use. `frame` gives the `i`th blob, if that is
  /// not stored yet.
  absl::Status Put(const Digest& key, const Record& record, const Visits& visits, uint64_t now,
                   const std::function<std::string(size_t i)>& frame);
  /// Likewise for a record that is there, leaving its use and its place in line as they are.
  absl::Status Replace(const Digest& key, const Record& record,
                       const std::function<std::string(size_t i)>& frame);
  absl::Status Erase(const Digest& key, Fate fate);
  /// Lists the record just put among the copies of `original`, until it is replaced or erased.
  void NoteCopy(const Digest& key, const Digest& original);
  absl::StatusOr<std::optional<Digest>> OriginalOf(const Digest& key) const;
  /// `original` may itself be gone.
  absl::StatusOr<std::vector<Digest>> CopiesOf(const Digest& original) const;

  // Flags, which mark the records that await more work. One goes when its record is replaced or
  // erased.

  /// The record must be there.
  absl::Status SetFlag(const Digest& key, bool flagged);
  absl::StatusOr<bool> IsFlagged(const Digest& key) const;
  /// Up to `limit` keys, in order, from the one that follows `after`.
  absl::StatusOr<std::vector<Digest>> ListFlagged(const std::optional<Digest>& after,
                                                  size_t limit) const;

  // Cards. Only a record that has one leaves its fate behind when it is erased.

  /// Gives the record just put a card, until it is replaced or erased.
  void SetCard(const Digest& key, const Card& card);
  absl::StatusOr<std::optional<Card>> CardOf(const Digest& key) const;
  /// The highest rank first.
  absl::StatusOr<std::vector<Digest>> KeysTagged(uint64_t id, size_t limit) const;
  /// Of just that rank.
  absl::StatusOr<std::vector<Digest>> KeysTagged(const Card::Tag& tag, size_t limit) const;
  /// By key, until `visit` says no.
  absl::Status ListCards(const std::function<bool(const Digest&, const Card&)>& visit) const;
  void NoteFate(const Digest& key, Fate fate);
  /// How it last went, if that is remembered. It may be back since.
  absl::StatusOr<std::optional<Fate>> FateOf(const Digest& key) const;
  /// Forgets the oldest, until the rest take no more room than that.
  absl::Status ForgetFatesBeyond(uint64_t bytes);

  // Blobs, compressed. One is kept for as long as anything holds it.

  absl::StatusOr<std::string> ReadBlob(const Digest& digest) const;
  bool HasBlob(const Digest& digest) const;
  /// Returns NotFound if it is not stored yet, and `frame` gives nothing.
  absl::Status Hold(const Digest& digest, const std::function<std::string()>& frame);
  absl::Status Release(const Digest& digest);
  /// Deletes its bytes but keeps its count, so that the next hold on it writes them anew.
  absl::Status DiscardBlob(const Digest& digest);

  // Uses, and the two lines that unpinned records stand in for eviction.

  enum class Line { kAsked, kPrewarmed };
  struct Place {
    uint64_t clock;
    uint64_t asked_at;
    Digest key;
  };
  /// Up to `limit` of a line, from its front and from `clock` on.
  absl::StatusOr<std::vector<Place>> Front(Line line, uint64_t clock, size_t limit) const;
  /// Empty if there is no such record.
  absl::StatusOr<std::optional<Use>> UseOf(const Digest& key) const;
  /// Every record's, by key, until `visit` says no.
  absl::Status ListUses(const std::function<bool(const Digest&, const Use&)>& visit) const;
  absl::Status Visit(const Digest& key, const Visits& visits, uint64_t now);
  /// It goes to the back of its line.
  absl::Status ReplaceUse(const Digest& key, Use use);
  absl::Status ForgetProject(const Digest& key, ProjectId project);

  // Pins hold keys, so one may come before its record, and outlasts it.

  absl::StatusOr<std::vector<PinId>> PinsOn(const Digest& key) const;
  absl::StatusOr<std::vector<Digest>> KeysUnder(const PinId& pin, size_t limit) const;
  /// Returns whether that changed anything.
  absl::StatusOr<bool> SetPinned(const Digest& key, const PinId& pin, bool pinned);

  // The log, whose lines are numbered from 1.

  using Lines = std::vector<std::pair<uint64_t, std::string>>;
  /// Those after number `after`, at most `limit`.
  absl::StatusOr<Lines> ReadLog(uint64_t after, size_t limit) const;
  void AppendToLog(const std::string& line);
  /// Leaves the numbers up to that one unused.
  void SkipLogTo(uint64_t number) { totals_.log_head = std::max(totals_.log_head, number); }
  void EraseFromLog(uint64_t number);

  // Notes: values by name that count against the cap, and are never evicted.

  /// Empty if it is absent.
  absl::StatusOr<std::string> ReadNote(const std::string& name) const;
  using Notes = std::vector<std::pair<std::string, std::string>>;
  /// Up to `limit` of those in `folder`, a prefix, that come after `after`, named without it.
  absl::StatusOr<Notes> ListNotes(const std::string& folder, const std::string& after = "",
                                  size_t limit = SIZE_MAX) const;
  /// An empty value erases it.
  absl::Status SetNote(const std::string& name, std::string value);

 private:
  struct Holders {
    uint64_t count = 0;
    // 0 while the blob's bytes are absent.
    uint64_t bytes = 0;
  };

  // Empty if it is absent.
  absl::StatusOr<std::string> Get(const std::string& key) const;
  // The digests that end the keys which start with `prefix`.
  absl::StatusOr<std::vector<Digest>> ListDigests(const std::string& prefix, size_t limit) const;
  absl::Status DropRecord(const Digest& key);
  absl::Status DropCard(const Digest& key);
  absl::StatusOr<Holders> HoldersOf(const Digest& digest) const;
  void SetHolders(const Digest& digest, const Holders& holders);
  void DeleteBytes(const Digest& digest, Holders& holders);
  absl::Status AddVisits(const Digest& key, Use use, const Visits& visits, uint64_t now);
  void LeaveLine(const Use& use);
  absl::Status JoinLine(const Digest& key, Use& use);
  void SetUse(const Digest& key, const Use& use);

  Database& database_;
  Totals totals_;
  uint64_t first_log_head_;
  Database::Changes changes_;
};

}  // namespace shadercache
