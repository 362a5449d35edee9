#include "server/farm/job_book.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"
#include "server/cache/pins.h"
#include "server/common/log.h"
#include "storage/note_names.h"

namespace shadercache {
namespace {

constexpr char kJobs[] = "job/";
constexpr char kChores[] = "chore/";
constexpr size_t kEndedJobsKept = 100;
constexpr std::chrono::seconds kAbandonedAfter = std::chrono::days(1);
constexpr uint64_t kMaxFindings = 10'000;
constexpr size_t kMaxFindingBytes = 2000;
constexpr size_t kChoresAtOnce = 1024;
// Waiting shaders may take one part in this many of the store.
constexpr uint64_t kWaitingShare = 4;

std::string ChoresOf(uint64_t job) { return kChores + Digits(job) + "/"; }
std::string FindingsOf(uint64_t job) { return "finding/" + Digits(job) + "/"; }

Digest InputOf(const internal::Task& chore) { return NameOf(chore.shader().input().digest()); }

absl::Status Count(const Ending& ending, v1::Job& job, Ledger& ledger) {
  if (ending.error.ok()) {
    ending.was_cached ? job.set_cached(job.cached() + 1) : job.set_compiled(job.compiled() + 1);
    ++(*job.mutable_verdicts())[Name(ending.verdict)];
  } else {
    job.set_failed(job.failed() + 1);
  }
  const bool is_notable = !ending.error.ok() || ending.verdict == v1::VERDICT_FALLBACK;
  if (!is_notable || job.findings() == kMaxFindings) return absl::OkStatus();
  v1::Finding finding;
  finding.set_name(ending.name);
  finding.set_failed(!ending.error.ok());
  const std::string message =
      ending.error.ok() ? ending.reason : std::string(ending.error.message());
  finding.set_message(ValidUtf8(message.substr(0, kMaxFindingBytes)));
  job.set_findings(job.findings() + 1);
  return ledger.SetNote(FindingsOf(job.number()) + Digits(job.findings()),
                        finding.SerializeAsString());
}

absl::Status Enqueue(Intake::Waiting& waiting, v1::Job& job, Ledger& ledger) {
  const absl::Status held =
      ledger.Hold(InputOf(waiting.chore), [&] { return std::move(waiting.frame); });
  if (absl::IsNotFound(held)) return absl::UnavailableError("an input was evicted meanwhile");
  RETURN_IF_ERROR(held);
  job.set_waiting(job.waiting() + 1);
  job.set_waiting_bytes(job.waiting_bytes() + waiting.chore.bytes());
  return ledger.SetNote(ChoresOf(job.number()) + Digits(job.shaders()),
                        waiting.chore.SerializeAsString());
}

// Returns whether it was waiting.
absl::StatusOr<bool> Dequeue(uint64_t place, v1::Job& job, Ledger& ledger) {
  const std::string name = ChoresOf(job.number()) + Digits(place);
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(name));
  if (note.empty()) return false;
  internal::Task chore;
  if (chore.ParseFromString(note)) RETURN_IF_ERROR(ledger.Release(InputOf(chore)));
  RETURN_IF_ERROR(ledger.SetNote(name, ""));
  job.set_waiting(job.waiting() - 1);
  job.set_waiting_bytes(job.waiting_bytes() - chore.bytes());
  return true;
}

// For a job whose chores the store has lost. Returns how many they were.
uint64_t WriteOffWaiting(v1::Job& job) {
  const uint64_t lost = job.waiting();
  job.clear_waiting();
  job.clear_waiting_bytes();
  return lost;
}

uint64_t BacklogOf(const v1::Job& job) { return IsUnfinished(job) ? job.waiting() : 0; }

}  // namespace

bool IsUnfinished(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_OPEN || job.state() == v1::JOB_STATE_RUNNING;
}

std::optional<Digest> InputHeldBy(const std::string& name, const std::string& note) {
  internal::Task chore;
  return name.starts_with(kChores) && chore.ParseFromString(note) ? std::optional(InputOf(chore))
                                                                  : std::nullopt;
}

JobBook::JobBook(Store& store, const Outbox& outbox, Counters& counters)
    : store_(store), outbox_(outbox), counters_(counters) {
  const absl::StatusOr<Ledger::Notes> notes = store.view().ListNotes(kJobs);
  if (!notes.ok()) LogWarning("cannot read the jobs", {{"error", notes.status().message()}});
  for (const auto& [name, note] : notes.value_or(Ledger::Notes())) {
    v1::Job job;
    if (!job.ParseFromString(note)) {
      LogWarning("a job's record is damaged");
      continue;
    }
    Keep(job);
    // The daemon ended in the middle of cancelling it.
    if (job.state() == v1::JOB_STATE_CANCELLED) DropChores(job).IgnoreError();
  }
}

absl::StatusOr<v1::Job> JobBook::Find(uint64_t number) const {
  const auto found = jobs_.find(number);
  if (found == jobs_.end()) return absl::NotFoundError(absl::StrCat("there is no job ", number));
  return found->second;
}

void JobBook::Keep(const v1::Job& job) {
  v1::Job& kept = jobs_[job.number()];
  backlog_ = backlog_ - BacklogOf(kept) + BacklogOf(job);
  kept = job;
}

absl::StatusOr<v1::Job> JobBook::Change(
    v1::Job job, const std::function<absl::Status(v1::Job&, Ledger&)>& change) {
  RETURN_IF_ERROR(store_.Change([&](Ledger& ledger) {
    RETURN_IF_ERROR(change(job, ledger));
    if (job.state() == v1::JOB_STATE_RUNNING && job.waiting() == 0)
      job.set_state(v1::JOB_STATE_DONE);
    job.set_changed_at(UnixSeconds());
    return ledger.SetNote(kJobs + Digits(job.number()), job.SerializeAsString());
  }));
  Keep(job);
  return job;
}

absl::StatusOr<v1::Job> JobBook::Start(const v1::JobSpec& spec, bool afresh) {
  const std::lock_guard lock(mutex_);
  const bool may_resume = !afresh && !spec.resume_token().empty();
  for (auto at = jobs_.rbegin(); may_resume && at != jobs_.rend(); ++at) {
    const v1::Job& job = at->second;
    if (IsUnfinished(job) && job.spec().SerializeAsString() == spec.SerializeAsString()) return job;
  }
  RETURN_IF_ERROR(ForgetOldJobs());
  return Change({}, [&](v1::Job& job, Ledger&) {
    job.set_number(jobs_.empty() ? 1 : jobs_.rbegin()->first + 1);
    *job.mutable_spec() = spec;
    job.set_state(v1::JOB_STATE_OPEN);
    job.set_started_at(UnixSeconds());
    return absl::OkStatus();
  });
}

absl::Status JobBook::ForgetOldJobs() {
  std::vector<uint64_t> over;
  for (const auto& [number, job] : jobs_) {
    const bool is_abandoned = job.changed_at() + kAbandonedAfter.count() < UnixSeconds();
    if (job.waiting() == 0 && (!IsUnfinished(job) || is_abandoned)) over.push_back(number);
  }
  over.resize(over.size() - std::min(over.size(), kEndedJobsKept - 1));
  for (const uint64_t number : over) {
    RETURN_IF_ERROR(store_.Change([&](Ledger& ledger) {
      for (uint64_t i = 1; i <= jobs_[number].findings(); ++i)
        RETURN_IF_ERROR(ledger.SetNote(FindingsOf(number) + Digits(i), ""));
      return ledger.SetNote(kJobs + Digits(number), "");
    }));
    jobs_.erase(number);
  }
  return absl::OkStatus();
}

bool JobBook::HasRoomFor(const Intake& intake) const {
  uint64_t bytes = 0;
  for (const Intake::Waiting& waiting : intake.waiting) bytes += waiting.chore.bytes();
  if (bytes == 0) return true;
  for (const auto& [number, job] : jobs_) bytes += job.waiting_bytes();
  return bytes <= store_.LiveBytesAllowed() / kWaitingShare;
}

absl::StatusOr<v1::Job> JobBook::Add(uint64_t number, uint64_t offset, const std::string& tally,
                                     Intake intake) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  if (before.state() != v1::JOB_STATE_OPEN || before.shaders() != offset) return before;
  const v1::JobSpec& spec = before.spec();
  // A job with nothing waiting always gets a batch in, so that a large one cannot shut it out.
  if (before.waiting() > 0 && !HasRoomFor(intake))
    return absl::ResourceExhaustedError("the daemon has as much waiting as it can hold");
  const auto add = [&](v1::Job& job, Ledger& ledger) {
    job.set_tally(tally);
    job.set_shaders(job.shaders() + intake.ended.size());
    for (const Ending& ending : intake.ended) RETURN_IF_ERROR(Count(ending, job, ledger));
    if (spec.dry_run()) {
      job.set_shaders(job.shaders() + intake.waiting.size());
      job.set_left_undone(job.left_undone() + intake.waiting.size());
      return absl::OkStatus();
    }
    for (Intake::Waiting& waiting : intake.waiting) {
      job.set_shaders(job.shaders() + 1);
      RETURN_IF_ERROR(Enqueue(waiting, job, ledger));
    }
    if (spec.pin().empty() || intake.keys.empty()) return absl::OkStatus();
    const internal::Directive directive = PinDirective(spec.project(), spec.pin(), intake.keys);
    RETURN_IF_ERROR(AddToPin(ledger, directive.pin()));
    return outbox_.Announce(ledger, directive);
  };
  ASSIGN_OR_RETURN(v1::Job after, Change(before, add));
  for (const Ending& ending : intake.ended) CountAsRequest(spec, ending);
  return after;
}

void JobBook::CountAsRequest(const v1::JobSpec& spec, const Ending& ending) const {
  if (spec.dry_run()) return;
  const RequestLabels ask(spec.project());
  if (!ending.error.ok()) return counters_.CountError(ask);
  ending.was_cached ? counters_.CountHit(ask, ending.tier, ending.cost)
                    : counters_.CountMiss(ask, ending.miss);
}

absl::StatusOr<v1::Job> JobBook::Seal(uint64_t number, const std::string& tally) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  if (before.state() != v1::JOB_STATE_CANCELLED && before.tally() != tally)
    return absl::AbortedError("the job has other shaders than these");
  if (before.state() != v1::JOB_STATE_OPEN) return before;
  return Change(before, [](v1::Job& job, Ledger&) {
    job.set_state(v1::JOB_STATE_RUNNING);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Job> JobBook::Cancel(uint64_t number) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job job, Find(number));
  if (IsUnfinished(job)) {
    job.set_state(v1::JOB_STATE_CANCELLED);
    RETURN_IF_ERROR(Change(job, [](v1::Job&, Ledger&) { return absl::OkStatus(); }).status());
  }
  return DropChores(job);
}

absl::StatusOr<v1::Job> JobBook::DropChores(v1::Job job) {
  for (uint64_t after = 0; job.waiting() > 0;) {
    ASSIGN_OR_RETURN(const Chores chores, Waiting(job.number(), after, kChoresAtOnce));
    if (chores.empty()) {
      return Change(job, [](v1::Job& changed, Ledger&) {
        const uint64_t lost = WriteOffWaiting(changed);
        changed.set_left_undone(changed.left_undone() + lost);
        return absl::OkStatus();
      });
    }
    after = chores.back().first;
    const auto drop = [&](v1::Job& changed, Ledger& ledger) {
      for (const auto& [place, chore] : chores)
        RETURN_IF_ERROR(Dequeue(place, changed, ledger).status());
      changed.set_left_undone(changed.left_undone() + chores.size());
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(job, Change(job, drop));
  }
  return job;
}

absl::StatusOr<v1::Job> JobBook::Get(uint64_t number) const {
  const std::lock_guard lock(mutex_);
  return Find(number);
}

std::vector<v1::Job> JobBook::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Job> jobs;
  for (const auto& [number, job] : jobs_) {
    if (!job.spec().dry_run()) jobs.push_back(job);
  }
  return jobs;
}

std::vector<v1::Job> JobBook::ListBusy() const {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Job> jobs;
  for (const auto& [number, job] : jobs_) {
    if (BacklogOf(job) > 0) jobs.push_back(job);
  }
  return jobs;
}

absl::StatusOr<std::vector<v1::Finding>> JobBook::Findings(uint64_t number) const {
  RETURN_IF_ERROR(Get(number).status());
  ASSIGN_OR_RETURN(const Ledger::Notes notes, store_.view().ListNotes(FindingsOf(number)));
  std::vector<v1::Finding> findings;
  for (const auto& [name, note] : notes) findings.emplace_back().ParseFromString(note);
  return findings;
}

absl::StatusOr<JobBook::Chores> JobBook::Waiting(uint64_t number, uint64_t after,
                                                 size_t limit) const {
  ASSIGN_OR_RETURN(const Ledger::Notes notes,
                   store_.view().ListNotes(ChoresOf(number), Digits(after), limit));
  Chores chores;
  // One that is damaged names no input, and fails for that.
  for (const auto& [place, note] : notes)
    chores.emplace_back(std::stoull(place, nullptr, 16), internal::Task())
        .second.ParseFromString(note);
  return chores;
}

absl::Status JobBook::Settle(uint64_t number,
                             const std::vector<std::pair<uint64_t, Ending>>& endings) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  std::vector<const Ending*> settled;
  const auto settle = [&](v1::Job& job, Ledger& ledger) -> absl::Status {
    for (const auto& [place, ending] : endings) {
      ASSIGN_OR_RETURN(const bool waited, Dequeue(place, job, ledger));
      if (waited) RETURN_IF_ERROR(Count(*settled.emplace_back(&ending), job, ledger));
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Job after, Change(std::move(before), settle));
  for (const Ending* ending : settled) CountAsRequest(after.spec(), *ending);
  return absl::OkStatus();
}

absl::Status JobBook::FailLostChores(uint64_t number) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(v1::Job before, Find(number));
  if (!IsUnfinished(before) || before.waiting() == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Chores left, Waiting(number, 0, 1));
  if (!left.empty()) return absl::OkStatus();
  const auto fail = [](v1::Job& job, Ledger& ledger) {
    const uint64_t lost = WriteOffWaiting(job);
    // Their names went with them, so one finding stands for all.
    job.set_failed(job.failed() + lost - 1);
    const absl::Status error = absl::DataLossError(absl::StrCat(
        "damage to the daemon's store cost ", lost, " of the waiting shaders; run the job again"));
    return Count({"(lost)", error}, job, ledger);
  };
  return Change(std::move(before), fail).status();
}

}  // namespace shadercache
