#include "server/monitor/history.h"

#include "base/status_macros.h"
#include "storage/note_names.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kInterval(5000);

std::string FolderOf(const Span& span) { return absl::StrCat("history/", span.name, "/"); }
uint64_t StartOf(const Span& span, uint64_t time) { return time - time % span.period_seconds; }
uint64_t FirstOf(const Span& span, uint64_t now) {
  return StartOf(span, now) - (span.periods - 1) * span.period_seconds;
}

// One that is damaged counts as quiet.
absl::StatusOr<v1::Activity> ReadPeriod(const Ledger& ledger, const Span& span, uint64_t start) {
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(FolderOf(span) + Digits(start)));
  v1::Activity activity;
  if (!activity.ParseFromString(note)) activity.Clear();
  return activity;
}

absl::Status AddTo(Ledger& ledger, const Span& span, uint64_t now, const v1::Activity& news) {
  ASSIGN_OR_RETURN(v1::Activity activity, ReadPeriod(ledger, span, StartOf(span, now)));
  const std::string folder = FolderOf(span);
  if (activity.ByteSizeLong() == 0) {
    ASSIGN_OR_RETURN(const Ledger::Notes kept, ledger.ListNotes(folder));
    for (const auto& [start, note] : kept) {
      if (start < Digits(FirstOf(span, now))) RETURN_IF_ERROR(ledger.SetNote(folder + start, ""));
    }
  }
  Add(activity, news);
  return ledger.SetNote(folder + Digits(StartOf(span, now)), activity.SerializeAsString());
}

}  // namespace

History::History(Counters& counters, Store& store, std::function<uint64_t()> now)
    : counters_(counters), store_(store), now_(std::move(now)) {
  loop_.Start([this] {
    Record().IgnoreError();
    return kInterval;
  });
}

History::~History() {
  loop_.Stop();
  Record().IgnoreError();
}

absl::Status History::Record() {
  const std::lock_guard lock(mutex_);
  Add(unwritten_, counters_.TakeNews());
  if (unwritten_.ByteSizeLong() == 0) return absl::OkStatus();
  RETURN_IF_ERROR(store_.Change([&, now = now_()](Ledger& ledger) {
    for (const Span& span : kSpans) RETURN_IF_ERROR(AddTo(ledger, span, now, unwritten_));
    return absl::OkStatus();
  }));
  unwritten_.Clear();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<History::Period>> History::Read(const Span& span) {
  // A store that cannot be written still has the past.
  Record().IgnoreError();
  std::vector<Period> periods;
  for (uint64_t start = FirstOf(span, now_()); periods.size() < span.periods;
       start += span.period_seconds) {
    ASSIGN_OR_RETURN(v1::Activity activity, ReadPeriod(store_.view(), span, start));
    periods.push_back({start, std::move(activity)});
  }
  return periods;
}

}  // namespace shadercache
