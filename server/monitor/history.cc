#include "server/monitor/history.h"

#include "base/status_macros.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kInterval(5000);

std::string PrefixOf(const Span& span) { return absl::StrCat("history/", span.name, "/"); }
uint64_t StartOf(const Span& span, uint64_t time) { return time - time % span.period_seconds; }
uint64_t FirstOf(const Span& span, uint64_t now) {
  return StartOf(span, now) - (span.periods - 1) * span.period_seconds;
}

// One that is damaged counts as quiet.
absl::StatusOr<v1::Activity> ReadPeriod(const Transaction& transaction, const Span& span,
                                        uint64_t start) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   transaction.ReadMetadata(PrefixOf(span) + SortableHex(start)));
  v1::Activity activity;
  if (!activity.ParseFromString(bytes)) activity.Clear();
  return activity;
}

absl::Status AddTo(Transaction& transaction, const Span& span, uint64_t now,
                   const v1::Activity& recent) {
  ASSIGN_OR_RETURN(v1::Activity activity, ReadPeriod(transaction, span, StartOf(span, now)));
  const std::string prefix = PrefixOf(span);
  if (activity.ByteSizeLong() == 0) {
    ASSIGN_OR_RETURN(const Transaction::Metadata kept, transaction.ListMetadata(prefix));
    for (const auto& [start, bytes] : kept) {
      if (start < SortableHex(FirstOf(span, now)))
        RETURN_IF_ERROR(transaction.SetMetadata(prefix + start, ""));
    }
  }
  Add(activity, recent);
  return transaction.SetMetadata(prefix + SortableHex(StartOf(span, now)),
                                 activity.SerializeAsString());
}

}  // namespace

History::History(Counters& counters, Store& store, std::function<uint64_t()> now)
    : counters_(counters), store_(store), now_(std::move(now)) {
  recorder_.Start([this] {
    Record().IgnoreError();
    return kInterval;
  });
}

History::~History() {
  recorder_.Stop();
  Record().IgnoreError();
}

absl::Status History::Record() {
  const MutexLock lock(mutex_);
  Add(unwritten_, counters_.TakeRecentActivity());
  if (unwritten_.ByteSizeLong() == 0) return absl::OkStatus();
  v1::Activity recent = unwritten_;
  RETURN_IF_ERROR(store_.Change([now = now_(), &recent](Transaction& transaction) {
    for (const Span& span : kSpans) RETURN_IF_ERROR(AddTo(transaction, span, now, recent));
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
