#pragma once

#include "base/periodic_task.h"
#include "server/monitor/counters.h"
#include "storage/store.h"

namespace shadercache {

/// A stretch of the past, cut into periods that start at multiples of their length in Unix time.
struct Span {
  const char* name;
  uint64_t period_seconds;
  size_t periods;
};
inline constexpr std::array<Span, 3> kSpans = {
    {{"hour", 60, 60}, {"day", 15 * 60, 96}, {"month", 6 * 3600, 120}}};

/// The counters' activity over each span, kept in the store. A crash loses its last five
/// seconds. Thread-safe.
class History {
 public:
  struct Period {
    uint64_t start;
    v1::Activity activity;
  };

  History(Counters& counters, Store& store, std::function<uint64_t()> now = UnixSeconds);
  ~History();

  /// Every period, oldest first. The last is the present one.
  absl::StatusOr<std::vector<Period>> Read(const Span& span);

 private:
  absl::Status Record();

  Counters& counters_;
  Store& store_;
  const std::function<uint64_t()> now_;
  Mutex mutex_;
  // What the store has not taken yet.
  v1::Activity unwritten_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask recorder_;
};

}  // namespace shadercache
