#include "server/state/migration.h"

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "server/state/pin_set.h"
#include "server/state/revocation_list.h"
#include "server/state/row_names.h"
#include "storage/rows.h"
#include "storage/sortable_hex.h"
#include "storage/transaction.h"

namespace shadercache {
namespace {

// The rows that start with `prefix`, without it. Damage is passed over, and shows in the database.
Journal::Rows ReadRows(const Database& database, const std::string& prefix) {
  Journal::Rows found;
  database
      .ScanPastDamage(prefix,
                      [&](const std::string& key, const std::string& value) {
                        found.emplace_back(key.substr(prefix.size()), value);
                        return true;
                      })
      .IgnoreError();
  return found;
}

Journal::Rows ReadMetadata(const Database& database, const std::string& prefix) {
  return ReadRows(database, rows::kMetadata + prefix);
}

void ImportLog(const Database& database, uint64_t head, Journal::Changes& changes) {
  std::set<std::string> logged;
  for (const auto& [number, line] : ReadRows(database, {rows::kFormat1Log})) {
    head = std::max(head, rows::Unpack(number, 0));
    changes[RevocationList::kLinePrefix + SortableHex(rows::Unpack(number, 0))] = line;
    logged.insert(line);
  }
  // A repair could leave a ban without its line.
  for (const auto& [modules, ban] : ReadMetadata(database, "withdrawn/")) {
    if (!logged.contains(ban)) changes[RevocationList::kLinePrefix + SortableHex(++head)] = ban;
  }
  changes[RevocationList::kHeadRow] = changes[RevocationList::kMigratedRow] = SortableHex(head);
  for (uint64_t trimmed = 0; const auto& [nothing, text] : ReadMetadata(database, "log/trimmed")) {
    if (absl::SimpleAtoi(text, &trimmed))
      changes[RevocationList::kTrimmedRow] = SortableHex(trimmed);
  }
}

void ImportPins(const Database& database, Journal::Changes& changes) {
  for (const auto& [name, bytes] : ReadMetadata(database, "pin/")) {
    v1::Pin pin;
    pin.ParseFromString(bytes);
    const PinId id = PinId::Of(pin.project(), pin.name());
    std::vector<Digest> keys;
    for (const auto& [key, nothing] :
         ReadRows(database, rows::kFormat1Pinned + rows::Pack({id.project, id.name})))
      keys.push_back(Digest::Trusted(key));
    changes.merge(PinSet::RowsOf(pin, keys));
  }
}

Journal::Changes Import(const Database& database) {
  const std::string totals = database.Get(rows::kTotals).value_or("");
  Journal::Changes changes;
  // With the same identity, engines keep their places in the log.
  if (const uint64_t identity = rows::Unpack(totals, 7); identity != 0)
    changes[row_names::kIdentity] = changes[row_names::kLineage] = SortableHex(identity);
  ImportLog(database, rows::Unpack(totals, 2), changes);
  ImportPins(database, changes);
  for (const char* prefix : {row_names::kJobPrefix, Outbox::kPrefix}) {
    for (const auto& [name, value] : ReadMetadata(database, prefix)) changes[prefix + name] = value;
  }
  // The fleet's purges and pins up to there are read from the bucket again.
  for (const auto& [nothing, position] : ReadMetadata(database, "fleet/place"))
    changes[row_names::kFleetPosition] = position;
  return changes;
}

absl::Status DeleteImported(Database& database) {
  ASSIGN_OR_RETURN(const Totals totals, Transaction::ReadTotals(database));
  Transaction transaction(database, totals);
  for (const auto& [hex, stamp] : ReadMetadata(database, "fleet/backlog/")) {
    const Digest key = Digest::FromHex(hex).value_or(Digest());
    if (transaction.ReadRecord(key).ok())
      RETURN_IF_ERROR(transaction.SetMark(key, Mark::kNeedsUpload, true));
  }
  for (const char* prefix : {"withdrawn/", "log/", "pin/", "fleet/"}) {
    for (const auto& [name, value] : ReadMetadata(database, prefix))
      RETURN_IF_ERROR(transaction.SetMetadata(prefix + name, ""));
  }
  for (const auto& [number, line] : ReadRows(database, {rows::kFormat1Log}))
    transaction.EraseRow(rows::kFormat1Log + number, 0);

  for (const auto& [pin_and_key, nothing] : ReadRows(database, {rows::kFormat1Pinned}))
    transaction.EraseRow(rows::kFormat1Pinned + pin_and_key, rows::kFormat1PinnedBytes);
  // These listed a key's pins, even before it had a record, and now only mark a parked record.
  for (const auto& [key, pins] : ReadRows(database, {rows::kParked})) {
    if (!transaction.ReadRecord(Digest::Trusted(key)).ok())
      transaction.EraseRow(rows::kParked + key, 0);
  }
  transaction.Sync();
  return transaction.Commit();
}

}  // namespace

absl::StatusOr<bool> MigrateFormat1(RepairOptions options, Journal& journal) {
  bool was_damaged = false;
  options.on_damage = [&, report = options.on_damage](const std::string& damage) {
    was_damaged = true;
    report(damage);
  };
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, OpenAndRepair(options));
  if (!ReadMetadata(*database, row_names::kJournalSeen).empty()) return false;
  if (journal.sequence() == 0) {
    Journal::Changes changes = Import(*database);
    if (database->is_damaged()) {
      RETURN_IF_ERROR(RepairOpen(options, *database, {}));
      changes = Import(*database);
    }
    RETURN_IF_ERROR(journal.Write(changes));
  }
  RETURN_IF_ERROR(DeleteImported(*database));
  return was_damaged;
}

}  // namespace shadercache
