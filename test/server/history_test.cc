// The history, and the arithmetic beneath it.

#include "server/monitor/history.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

TEST(HistoryTest, EachPeriodHasJustWhatHappenedInItAndOldOnesGo) {
  ExpectProperty(15, [] {
    const TempDir folder;
    const auto store = Store::Open({folder.path()}).value();
    Counters counters(1);
    std::atomic<uint64_t> now = 1'800'000'000;
    History history(counters, *store, [&] { return now.load(); });
    std::vector<uint64_t> times;
    for (size_t left = 1 + Below(40); left > 0; --left) {
      now += Below(std::array<size_t, 3>{100, 20'000, 1'000'000}[Below(3)]);
      counters.CountLocalHits(1, {});
      times.push_back(now);
      RC_ASSERT(history.Read(kSpans[0]).ok());
    }
    for (const Span& span : kSpans) {
      const auto periods = history.Read(span).value();
      RC_ASSERT(periods.size() == span.periods && now - periods.back().start < span.period_seconds);
      size_t busy = 0;
      for (const History::Period& period : periods) {
        const uint64_t expected = std::ranges::count_if(
            times, [&](uint64_t time) { return time - period.start < span.period_seconds; });
        RC_ASSERT(period.activity.local_hits() == expected);
        busy += expected > 0 ? 1 : 0;
      }
      RC_ASSERT(store->view().ListMetadata(std::string("history/") + span.name + "/")->size() ==
                busy);
    }
  });
}

TEST(LatencyTest, AQuantileLiesInTheBucketOfTheTrueOne) {
  ExpectProperty(100, [] {
    Counters counters(1);
    std::vector<uint64_t> micros(1 + 2 * Below(50));
    for (uint64_t& each : micros) {
      each = 1 + Below(size_t{1} << Below(25));
      counters.Time(Step::kStore, std::chrono::microseconds(each));
    }
    std::ranges::sort(micros);
    const auto end = std::ranges::lower_bound(kBucketMicros, micros[micros.size() / 2]);
    const double median =
        1e6 * Quantile(counters.TakeRecentActivity().latencies().at("store"), 0.5);
    RC_ASSERT(median <= *end && median >= (end == kBucketMicros.begin() ? 0 : end[-1]));
  });
}

}  // namespace
}  // namespace shadercache::testing
