#include "server/fleet/fleet_log.h"

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "server/cache/purge.h"
#include "server/common/log.h"
#include "server/state/row_names.h"
#include "storage/random_identity.h"

namespace shadercache {
namespace {

constexpr char kIdentityObject[] = "v1/identity";
constexpr char kLinesFolder[] = "v1/log/";
constexpr char kCheckpointsFolder[] = "v1/checkpoints/";
constexpr size_t kKeysPerMarking = 1024;

std::string Decimal(uint64_t number) { return absl::StrCat(absl::Dec(number, absl::kZeroPad20)); }

// Some servers ignore the condition, and two daemons would then write over each other's lines.
absl::Status CheckConditionalWrites(ObjectStore& bucket, const std::string& identity) {
  absl::Status again = bucket.PutIfAbsent(kIdentityObject, identity);
  if (again.ok())
    return absl::UnavailableError("it ignores \"If-None-Match: *\"; upgrade the server");
  return absl::IsAlreadyExists(again) ? absl::OkStatus() : again;
}

absl::Status MarkAllForUpload(EntryCache& cache) {
  const std::vector<Digest> keys = cache.KeysByLastUse();
  for (size_t first = 0; first < keys.size(); first += kKeysPerMarking) {
    RETURN_IF_ERROR(cache.store().Change([&](Transaction& transaction) {
      for (size_t i = first; i < std::min(keys.size(), first + kKeysPerMarking); ++i) {
        if (cache.Read(keys[i]))
          RETURN_IF_ERROR(transaction.SetMark(keys[i], Mark::kNeedsUpload, true));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace

FleetLog::FleetLog(EntryCache& cache, ObjectStore& bucket, LogReplica& replica, LinkState& link,
                   ThreadPool& pool, uint64_t lines_per_checkpoint)
    : cache_(cache),
      bucket_(bucket),
      replica_(replica),
      link_(link),
      pool_(pool),
      lines_per_checkpoint_(lines_per_checkpoint) {
  position_.ParseFromString(cache.data().journal().Get(row_names::kFleetPosition));
}

absl::Status FleetLog::Leave(Journal& journal) {
  if (journal.Get(row_names::kFleetPosition).empty()) return absl::OkStatus();
  return journal.Write({{row_names::kFleetPosition, std::nullopt}});
}

internal::LogPosition FleetLog::position() const {
  const MutexLock lock(position_mutex_);
  return position_;
}

absl::Status FleetLog::MoveTo(const internal::LogPosition& position) {
  RETURN_IF_ERROR(
      cache_.data().journal().Write({{row_names::kFleetPosition, position.SerializeAsString()}}));
  const MutexLock lock(position_mutex_);
  position_ = position;
  return absl::OkStatus();
}

absl::Status FleetLog::Sync() {
  const MutexLock lock(sync_mutex_);
  absl::Status status = Exchange();
  link_.Set(status);
  return status;
}

absl::Status FleetLog::Exchange() {
  RETURN_IF_ERROR(CheckIdentity());
  RETURN_IF_ERROR(CatchUp().status());
  Outbox& outbox = cache_.data().outbox();
  while (const std::optional<Outbox::Item> item = outbox.Oldest()) {
    const uint64_t number = replica_.end().number() + 1;
    // A line that is there twice, after a lost answer or a crash, does no more than once.
    const absl::Status appended =
        bucket_.PutIfAbsent(kLinesFolder + Decimal(number), item->directive);
    if (!absl::IsAlreadyExists(appended)) RETURN_IF_ERROR(appended);
    ASSIGN_OR_RETURN(const bool used_checkpoint, CatchUp());
    if (replica_.end().number() < number)
      return absl::UnavailableError("it does not show what was just written");
    // After a checkpoint, the name may have been free only because its line had been deleted.
    if (!appended.ok() || used_checkpoint) continue;
    RETURN_IF_ERROR(outbox.Remove(*item));
    if (number % lines_per_checkpoint_ != 0) continue;
    if (const absl::Status written = WriteCheckpoint(); !written.ok())
      LogWarning("cannot trim the fleet's log", {{"error", written.message()}});
  }
  return absl::OkStatus();
}

// A bucket that has been emptied, or is another, has another identity and a log of its own.
absl::Status FleetLog::CheckIdentity() {
  absl::StatusOr<std::string> text = bucket_.Get(kIdentityObject);
  if (absl::IsNotFound(text.status())) {
    const absl::Status made = bucket_.PutIfAbsent(kIdentityObject, Decimal(RandomIdentity()));
    if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
    text = bucket_.Get(kIdentityObject);
  }
  RETURN_IF_ERROR(text.status());
  if (!link_.is_up()) RETURN_IF_ERROR(CheckConditionalWrites(bucket_, *text));
  uint64_t identity = 0;
  if (!absl::SimpleAtoi(*text, &identity)) return absl::DataLossError("its identity is no number");
  return identity == position().log() && identity == replica_.end().log() ? absl::OkStatus()
                                                                          : Join(identity);
}

absl::Status FleetLog::Join(uint64_t identity) {
  if (link_.is_up()) link_.Set(absl::UnavailableError("it has been emptied or replaced"));
  internal::LogPosition start;
  start.set_log(identity);
  if (replica_.end().log() != identity) RETURN_IF_ERROR(replica_.Replace({}, start));
  if (position().log() == identity) return absl::OkStatus();
  RETURN_IF_ERROR(MarkAllForUpload(cache_));
  RETURN_IF_ERROR(cache_.data().revocations().AnnounceBans());
  RETURN_IF_ERROR(cache_.data().pins().AnnounceAll());
  return MoveTo(start);
}

// Returns whether it took a checkpoint to get there. It lists the lines, since to ask for the next
// would not tell one that has been deleted from the log's end.
absl::StatusOr<bool> FleetLog::CatchUp() {
  for (bool used_checkpoint = false;;) {
    RETURN_IF_ERROR(ApplyNewLines());
    const uint64_t end = replica_.end().number();
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     bucket_.List(kLinesFolder, Decimal(end)));
    if (names.empty()) return used_checkpoint;
    size_t in_order = 0;
    while (in_order < names.size() && names[in_order] == Decimal(end + 1 + in_order)) ++in_order;
    if (in_order < names.size()) {
      ASSIGN_OR_RETURN(const bool found, DownloadCheckpoint());
      used_checkpoint = used_checkpoint || found;
      if (found) continue;
    }
    // To pass over a line could be to serve what it withdraws.
    if (in_order == 0) return absl::DataLossError(kLinesFolder + Decimal(end + 1) + " is missing");
    RETURN_IF_ERROR(DownloadLines(end + 1, in_order));
  }
}

absl::Status FleetLog::DownloadLines(uint64_t first, size_t count) {
  std::vector<absl::StatusOr<std::string>> objects(count);
  pool_.ForEach(count,
                [&](size_t i) { objects[i] = bucket_.Get(kLinesFolder + Decimal(first + i)); });
  LogReplica::Lines lines;
  absl::Status status;
  for (size_t i = 0; i < count; ++i) {
    internal::Directive directive;
    status.Update(objects[i].status());
    if (objects[i].ok() && !directive.ParseFromString(*objects[i]))
      status.Update(absl::DataLossError("its log is damaged"));
    // A ban holds at once, even if an earlier line or a full disk holds up the rest.
    if (directive.has_withdrawal())
      cache_.data().revocations().Add({directive.withdrawal()}, Origin::kFleet).IgnoreError();
    if (status.ok()) lines[first + i] = std::move(directive);
  }
  RETURN_IF_ERROR(replica_.Append(lines));
  const bool passed_checkpoint =
      (first - 1) / lines_per_checkpoint_ != replica_.end().number() / lines_per_checkpoint_;
  RETURN_IF_ERROR(ApplyNewLines());
  if (passed_checkpoint)
    RETURN_IF_ERROR(replica_.Replace(Compact(replica_.LinesAfter(0)), replica_.end()));
  return status;
}

// Returns whether there was one beyond the replica's end.
absl::StatusOr<bool> FleetLog::DownloadCheckpoint() {
  internal::LogPosition end = replica_.end();
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   bucket_.List(kCheckpointsFolder, Decimal(end.number())));
  if (names.empty()) return false;
  ASSIGN_OR_RETURN(const std::string bytes, bucket_.Get(kCheckpointsFolder + names.back()));
  internal::Checkpoint checkpoint;
  uint64_t number = 0;
  if (!checkpoint.ParseFromString(bytes) || !absl::SimpleAtoi(names.back(), &number))
    return absl::DataLossError("its checkpoint is damaged");
  LogReplica::Lines lines;
  for (const internal::Checkpoint::Line& line : checkpoint.lines())
    lines[line.number()] = line.directive();
  end.set_number(number);
  RETURN_IF_ERROR(replica_.Replace(lines, end));
  return true;
}

absl::Status FleetLog::WriteCheckpoint() {
  internal::Checkpoint checkpoint;
  for (auto& [number, directive] : Compact(replica_.LinesAfter(0))) {
    internal::Checkpoint::Line& line = *checkpoint.add_lines();
    line.set_number(number);
    *line.mutable_directive() = std::move(directive);
  }
  const uint64_t end = replica_.end().number();
  RETURN_IF_ERROR(bucket_.Put(kCheckpointsFolder + Decimal(end), checkpoint.SerializeAsString()));
  RETURN_IF_ERROR(DeleteUpTo(kCheckpointsFolder, end - 1));
  return DeleteUpTo(kLinesFolder, end - lines_per_checkpoint_);
}

absl::Status FleetLog::DeleteUpTo(const char* folder, uint64_t number) {
  for (;;) {
    ASSIGN_OR_RETURN(std::vector<std::string> names, bucket_.List(folder, ""));
    std::erase_if(names, [&](const std::string& name) { return name > Decimal(number); });
    if (names.empty()) return absl::OkStatus();
    std::vector<absl::Status> deleted(names.size());
    pool_.ForEach(names.size(), [&](size_t i) { deleted[i] = bucket_.Delete(folder + names[i]); });
    for (const absl::Status& status : deleted) RETURN_IF_ERROR(status);
  }
}

// After a crash some are applied again, which ends in the same state.
absl::Status FleetLog::ApplyNewLines() {
  internal::LogPosition at = position();
  const internal::LogPosition end = replica_.end();
  if (at.number() >= end.number()) return absl::OkStatus();
  for (const auto& [number, directive] : replica_.LinesAfter(at.number())) {
    at.set_number(number);
    RETURN_IF_ERROR(Apply(directive, at));
    // A purge may take long, and must not be repeated for the failure of a later line.
    if (directive.has_purge()) RETURN_IF_ERROR(MoveTo(at));
  }
  return position().number() == end.number() ? absl::OkStatus() : MoveTo(end);
}

absl::Status FleetLog::Apply(const internal::Directive& directive,
                             const internal::LogPosition& at) {
  DataFolder& data = cache_.data();
  switch (directive.what_case()) {
    case internal::Directive::kWithdrawal:
      return data.revocations().Add({directive.withdrawal()}, Origin::kFleet);
    case internal::Directive::kPurge: {
      // Without a filter that it does not know, it would take too much.
      if (HaveUnknownFields(directive.purge().request())) break;
      internal::PurgeRule rule = directive.purge();
      *rule.mutable_position() = at;
      return ApplyPurge(cache_, rule, [](const v1::PurgeCounts&) { return true; }).status();
    }
    case internal::Directive::kPin:
      return data.pins().Add(directive.pin(), Origin::kFleet);
    case internal::Directive::kUnpin: {
      const absl::Status removed =
          data.pins()
              .Remove(directive.unpin().project(), directive.unpin().name(), Origin::kFleet)
              .status();
      if (removed.ok()) data.store().RequeueUnpinned().IgnoreError();
      return absl::IsNotFound(removed) ? absl::OkStatus() : removed;
    }
    default:
      break;
  }
  return absl::UnimplementedError("its log has a line from a newer daemon; upgrade this one");
}

}  // namespace shadercache
