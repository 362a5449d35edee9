#include "server/fleet/fleet_log.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/cache/pins.h"
#include "server/cache/purge.h"
#include "server/fleet/joining.h"
#include "server/fleet/pin_history.h"
#include "storage/random_identity.h"

namespace shadercache {
namespace {

constexpr char kIdentity[] = "v1/identity";
constexpr char kPlace[] = "fleet/place";
constexpr char kRules[] = "fleet/rule/";
constexpr char kLines[] = "v1/log/";

std::string Decimal(uint64_t number) { return absl::StrCat(absl::Dec(number, absl::kZeroPad20)); }
std::string LineNumbered(uint64_t number) { return kLines + Decimal(number); }

// Some servers ignore the condition, and two daemons would then write over each other's lines.
absl::Status CheckConditionalWrites(Bucket& bucket, const std::string& identity) {
  absl::Status again = bucket.PutIfAbsent(kIdentity, identity);
  if (again.ok())
    return absl::UnavailableError("it ignores \"If-None-Match: *\"; upgrade the server");
  return absl::IsAlreadyExists(again) ? absl::OkStatus() : again;
}

}  // namespace

FleetLog::FleetLog(EntryCache& cache, Bucket& bucket, LinkState& link)
    : cache_(cache), bucket_(bucket), link_(link) {
  const Ledger ledger = cache.store().view();
  const absl::StatusOr<Ledger::Notes> rules = ledger.ListNotes(kRules);
  bool is_sound = rules.ok() && place_.ParseFromString(ledger.ReadNote(kPlace).value_or(""));
  for (const auto& [number, rule] : rules.value_or(Ledger::Notes()))
    is_sound = is_sound && rules_.emplace_back().ParseFromString(rule);
  // Then the log is read again from its start.
  if (!is_sound) place_.Clear();
}

absl::Status FleetLog::Leave(Store& store) {
  ASSIGN_OR_RETURN(const std::string place, store.view().ReadNote(kPlace));
  return place.empty() ? absl::OkStatus()
                       : store.Change([](Ledger& ledger) { return ledger.SetNote(kPlace, ""); });
}

FleetLog::Pause FleetLog::HoldStill() const {
  const std::lock_guard gate(gate_);
  return Pause(directives_mutex_);
}

std::unique_lock<std::shared_mutex> FleetLog::StopAll() {
  const std::lock_guard gate(gate_);
  return std::unique_lock(directives_mutex_);
}

internal::LogPosition FleetLog::place() const {
  const Pause held = HoldStill();
  return place_;
}

absl::Status FleetLog::Sync() {
  const std::lock_guard lock(sync_mutex_);
  absl::Status status = Exchange();
  link_.Set(status);
  return status;
}

absl::Status FleetLog::Exchange() {
  RETURN_IF_ERROR(Join());
  RETURN_IF_ERROR(CatchUp());
  if (!link_.is_up()) RETURN_IF_ERROR(CheckForGap());
  // This waits for the transaction that woke us.
  RETURN_IF_ERROR(cache_.store().FlushTouches());
  for (;;) {
    ASSIGN_OR_RETURN(const Ledger::Notes owed,
                     cache_.store().view().ListNotes(Outbox::kDirectives, "", 1));
    if (owed.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(CheckForGap());
    // A line that is there twice, after a lost answer or a crash, does no more than once.
    const absl::Status appended =
        bucket_.PutIfAbsent(LineNumbered(place_.number() + 1), owed[0].second);
    if (!absl::IsAlreadyExists(appended)) {
      RETURN_IF_ERROR(appended);
      RETURN_IF_ERROR(cache_.store().Change(
          [&](Ledger& ledger) { return ledger.SetNote(Outbox::kDirectives + owed[0].first, ""); }));
    }
    const uint64_t before = place_.number();
    RETURN_IF_ERROR(CatchUp());
    if (place_.number() == before)
      return absl::UnavailableError("it does not show what was just written");
  }
}

// A line that has been deleted looks like the log's end.
absl::Status FleetLog::CheckForGap() {
  ASSIGN_OR_RETURN(const std::vector<std::string> later,
                   bucket_.List(kLines, Decimal(place_.number())));
  if (later.empty() || later.front() == Decimal(place_.number() + 1)) return absl::OkStatus();
  return absl::DataLossError(LineNumbered(place_.number() + 1) + " is missing");
}

// A bucket that has been emptied, or is another, has another identity and a log of its own.
absl::Status FleetLog::Join() {
  absl::StatusOr<std::string> text = bucket_.Get(kIdentity);
  if (absl::IsNotFound(text.status())) {
    const absl::Status made = bucket_.PutIfAbsent(kIdentity, Decimal(RandomIdentity()));
    if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
    text = bucket_.Get(kIdentity);
  }
  RETURN_IF_ERROR(text.status());
  if (!link_.is_up()) RETURN_IF_ERROR(CheckConditionalWrites(bucket_, *text));
  uint64_t identity = 0;
  if (!absl::SimpleAtoi(*text, &identity)) return absl::DataLossError("its identity is no number");
  return identity == place_.log() ? absl::OkStatus() : StartOver(identity);
}

absl::Status FleetLog::StartOver(uint64_t identity) {
  if (link_.is_up()) link_.Set(absl::UnavailableError("it has been emptied or replaced"));
  RETURN_IF_ERROR(OweEverything(cache_));
  Store& store = cache_.store();
  RETURN_IF_ERROR(store.Change([&](Ledger& ledger) -> absl::Status {
    ASSIGN_OR_RETURN(const Ledger::Notes rules, ledger.ListNotes(kRules));
    for (const auto& [number, rule] : rules) RETURN_IF_ERROR(ledger.SetNote(kRules + number, ""));
    return absl::OkStatus();
  }));
  {
    const auto lock = StopAll();
    rules_.clear();
  }
  seen_ahead_ = 0;
  internal::LogPosition start;
  start.set_log(identity);
  return MoveTo(start);
}

absl::StatusOr<internal::Directive> FleetLog::ReadLine(uint64_t number) {
  ASSIGN_OR_RETURN(const std::string line, bucket_.Get(LineNumbered(number)));
  internal::Directive directive;
  if (!directive.ParseFromString(line)) return absl::DataLossError("its log is damaged");
  return directive;
}

absl::Status FleetLog::CatchUp() {
  for (internal::LogPosition next = place_;;) {
    next.set_number(next.number() + 1);
    const absl::StatusOr<internal::Directive> directive = ReadLine(next.number());
    if (absl::IsNotFound(directive.status())) return absl::OkStatus();
    // To pass over a line could be to serve what it withdraws.
    RETURN_IF_ERROR(directive.status());
    absl::Status applied = Apply(*directive, next);
    if (applied.ok()) applied = MoveTo(next);
    if (!applied.ok()) {
      BanAhead(next.number());
      return applied;
    }
  }
}

// A line that cannot be applied, as on a full disk, must not keep later withdrawals from holding.
void FleetLog::BanAhead(uint64_t stuck_at) {
  for (seen_ahead_ = std::max(seen_ahead_, stuck_at);; ++seen_ahead_) {
    const absl::StatusOr<internal::Directive> directive = ReadLine(seen_ahead_ + 1);
    if (!directive.ok()) return;
    if (directive->has_withdrawal()) cache_.Ban(directive->withdrawal());
  }
}

absl::Status FleetLog::Apply(const internal::Directive& directive,
                             const internal::LogPosition& place) {
  Store& store = cache_.store();
  switch (directive.what_case()) {
    case internal::Directive::kWithdrawal: {
      const auto lock = StopAll();
      return cache_.Withdraw(directive.withdrawal());
    }
    case internal::Directive::kPurge:
      // Without a filter that it does not know, it would take too much.
      if (HaveUnknownFields(directive.purge().request())) break;
      return ApplyPurge(directive.purge(), place);
    case internal::Directive::kPin:
      return store.Change([&](Ledger& ledger) {
        RETURN_IF_ERROR(NotePinning(ledger, directive.pin(), place));
        return AddToPin(ledger, directive.pin());
      });
    case internal::Directive::kUnpin: {
      RETURN_IF_ERROR(store.Change(
          [&](Ledger& ledger) { return NoteUnpinning(ledger, directive.unpin(), place); }));
      const absl::Status status = Unpin(store, Outbox(), directive.unpin()).status();
      return absl::IsNotFound(status) ? absl::OkStatus() : status;
    }
    default:
      break;
  }
  return absl::UnimplementedError("its log has a line from a newer daemon; upgrade this one");
}

absl::Status FleetLog::ApplyPurge(internal::PurgeRule rule, const internal::LogPosition& place) {
  *rule.mutable_position() = place;
  RETURN_IF_ERROR(cache_.store().Change([&](Ledger& ledger) {
    return ledger.SetNote(kRules + Decimal(place.number()), rule.SerializeAsString());
  }));
  {
    const auto lock = StopAll();
    rules_.push_back(rule);
  }
  return Purge(cache_, rule, [](const v1::PurgeCounts&) { return true; }).status();
}

absl::Status FleetLog::MoveTo(const internal::LogPosition& place) {
  RETURN_IF_ERROR(cache_.store().Change(
      [&](Ledger& ledger) { return ledger.SetNote(kPlace, place.SerializeAsString()); }));
  const auto lock = StopAll();
  place_ = place;
  return absl::OkStatus();
}

bool FleetLog::IsVoid(const Digest& key, const internal::Entry& entry,
                      const Pause& /*held*/) const {
  return !cache_.knows_all_bans() || cache_.bans().Cover(entry) ||
         std::ranges::any_of(rules_, [&](const auto& rule) { return Purges(rule, key, entry); });
}

bool FleetLog::Purges(const internal::PurgeRule& rule, const Digest& key,
                      const internal::Entry& entry) const {
  return MatchesShared(rule, key, entry) &&
         !AnyHolds(
             PinsAt(cache_.store().view(), key, rule.position()).value_or(std::vector<PinId>()),
             rule.request());
}

void FleetLog::Stamp(internal::Entry& entry, const Pause& /*held*/) const {
  // A new check of an old entry must not carry it past a purge.
  if (!entry.has_fleet_position()) *entry.mutable_fleet_position() = place_;
}

}  // namespace shadercache
