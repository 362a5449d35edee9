#include "server/monitor/activity.h"

#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

v1::Activity ParseActivity(const std::string& text) {
  v1::Activity activity;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &activity));
  return activity;
}

v1::Latency LatencyWith(std::initializer_list<uint64_t> counts) {
  v1::Latency latency;
  latency.mutable_counts()->Add(counts.begin(), counts.end());
  return latency;
}

TEST(ActivityTest, RowsAddUpOnlyWithinOneProjectAndKindOfTraffic) {
  v1::Activity sum = ParseActivity(R"(
    requests { project: "a" hits { key: "disk" value: 1 } errors: 1 saved_bytes: 10 }
    local_hits: 1
  )");
  Add(sum, ParseActivity(R"(
    requests { project: "a" hits { key: "disk" value: 2 } misses { key: "evicted" value: 3 }
               errors: 1 saved_bytes: 10 saved_micros: 5 }
    requests { project: "a" traffic: TRAFFIC_FARM errors: 7 }
    requests { project: "b" errors: 8 }
    changed_options { key: "level" value: 1 }
    local_hits: 2 locally_saved_micros: 9
  )"));
  const v1::Activity expected = ParseActivity(R"(
    requests { project: "a" hits { key: "disk" value: 3 } misses { key: "evicted" value: 3 }
               errors: 2 saved_bytes: 20 saved_micros: 5 }
    requests { project: "a" traffic: TRAFFIC_FARM errors: 7 }
    requests { project: "b" errors: 8 }
    changed_options { key: "level" value: 1 }
    local_hits: 3 locally_saved_micros: 9
  )");
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(sum, expected))
      << sum.DebugString();
}

// The stored history may come from a release with other buckets.
TEST(ActivityTest, LatenciesOfDifferentLengthsAddUp) {
  v1::Activity sum;
  for (const v1::Latency& latency :
       {LatencyWith({1}), LatencyWith({1, 2, 3}), LatencyWith({1, 1})}) {
    v1::Activity more;
    (*more.mutable_latencies())["store"] = latency;
    Add(sum, more);
  }
  EXPECT_THAT(sum.latencies().at("store").counts(), ElementsAre(3, 3, 3));
  EXPECT_EQ(CountOf(sum.latencies().at("store")), 9);
}

TEST(ActivityTest, AQuantileIsInterpolatedWithinItsBucket) {
  // Two took up to 10 µs, and two from 25 to 50 µs.
  const v1::Latency latency = LatencyWith({2, 0, 2});
  EXPECT_DOUBLE_EQ(Quantile(latency, 0.25), 5e-6);
  EXPECT_DOUBLE_EQ(Quantile(latency, 0.5), 10e-6);
  EXPECT_DOUBLE_EQ(Quantile(latency, 0.75), 37.5e-6);
  EXPECT_DOUBLE_EQ(Quantile(latency, 1), 50e-6);
}

TEST(ActivityTest, AQuantileBeyondTheLastBucketIsThatBucketsEnd) {
  v1::Latency latency;
  for (size_t i = 0; i <= kBucketMicros.size(); ++i) latency.add_counts(i == kBucketMicros.size());
  EXPECT_EQ(Quantile(latency, 0.5), 60);
}

TEST(ActivityTest, AHigherQuantileIsNeverShorter) {
  ExpectProperty(100, [] {
    v1::Latency latency = LatencyWith({1});
    for (size_t left = Below(kBucketMicros.size() + 1); left > 0; --left)
      latency.add_counts(Below(4));
    const size_t percent = Below(100);
    RC_ASSERT(Quantile(latency, percent / 100.0) <= Quantile(latency, (percent + 1) / 100.0));
  });
}

}  // namespace
}  // namespace shadercache::testing
