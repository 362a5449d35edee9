#include "server/monitor/counters.h"

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

class CountersTest : public ::testing::Test {
 protected:
  static v1::Item Item(const std::string& project, uint64_t id = 0) {
    v1::Item item;
    item.set_project(project);
    item.set_ask_id(id);
    return item;
  }
  static v1::MissReason Because(int cause) {
    v1::MissReason reason;
    reason.set_cause(static_cast<v1::MissCause>(cause));
    return reason;
  }

  void Hit(const v1::Item& item, Tier tier = Tier::kMemory) {
    counters_.CountHit(RequestLabels(item), tier, {.input_bytes = 100, .micros = 7});
  }

  v1::Requests Row(const std::string& project, v1::Traffic traffic = v1::TRAFFIC_ENGINE) {
    const v1::Stats stats = counters_.Snapshot();
    for (const v1::Requests& row : stats.activity().requests()) {
      if (row.project() == project && row.traffic() == traffic) return row;
    }
    return {};
  }

  Counters counters_{/*max_projects=*/2};
};

TEST_F(CountersTest, HitsAreCountedByTierWithWhatTheySaved) {
  for (const Tier tier : {Tier::kMemory, Tier::kMemory, Tier::kShared}) Hit(Item("game"), tier);
  const v1::Requests row = Row("game");
  EXPECT_EQ(row.hits().at("memory"), 2);
  EXPECT_EQ(row.hits().at("shared"), 1);
  EXPECT_FALSE(row.hits().contains("disk"));
  EXPECT_EQ(row.saved_bytes(), 300);
  EXPECT_EQ(row.saved_micros(), 21);
}

TEST_F(CountersTest, ARequestCountsOnceHoweverManyCallsItTakes) {
  const v1::Item item = Item("game", 42);
  EXPECT_FALSE(counters_.HasCounted(RequestLabels(item)));
  counters_.CountMiss(RequestLabels(item), Because(v1::MISS_CAUSE_EVICTED));
  EXPECT_TRUE(counters_.HasCounted(RequestLabels(item)));
  Hit(item);
  counters_.CountError(RequestLabels(item));
  const v1::Stats stats = counters_.Snapshot();
  EXPECT_EQ(stats.misses(), 1);
  EXPECT_EQ(stats.hits() + stats.errors(), 0);
}

TEST_F(CountersTest, OldRequestIdsAreForgottenAndRecentOnesAreNot) {
  v1::Item item = Item("game");
  for (uint64_t id = 1; id <= 400'000; ++id) {
    item.set_ask_id(id);
    Hit(item);
  }
  EXPECT_FALSE(counters_.HasCounted(RequestLabels(Item("game", 1))));
  EXPECT_TRUE(counters_.HasCounted(RequestLabels(Item("game", 250'000))));
}

TEST_F(CountersTest, EveryTryAtAFullQueueCountsButTheRequestMissesOnce) {
  for (int i = 0; i < 3; ++i) counters_.CountTurnedAway(RequestLabels(Item("game", 42)));
  EXPECT_EQ(counters_.Snapshot().turned_away(), 3);
  EXPECT_EQ(Row("game").misses().at("queue_full"), 1);
}

TEST_F(CountersTest, AMissWithNoKnownCauseCountsAsANewShader) {
  for (const int cause : {0, 999}) counters_.CountMiss(RequestLabels(Item("game")), Because(cause));
  EXPECT_EQ(Row("game").misses().at("new_shader"), 2);
}

TEST_F(CountersTest, ProjectsPastTheLimitShareOneRow) {
  for (const char* project : {"a", "", "b", "c", "d", "b"}) Hit(Item(project));
  EXPECT_EQ(Total(Row("a").hits()), 1);
  EXPECT_EQ(Total(Row("b").hits()), 2);
  EXPECT_EQ(Total(Row(kNoProject).hits()), 1);
  EXPECT_EQ(Total(Row(kOtherProjects).hits()), 2);
}

TEST_F(CountersTest, AFarmsMissesStayApartFromTheEngines) {
  v1::MissReason reason = Because(v1::MISS_CAUSE_OTHER_OPTIONS);
  reason.add_changes()->set_option("level");
  const std::string project = "game";
  counters_.CountMiss(RequestLabels(Item(project)), reason);
  for (int i = 0; i < 5; ++i) counters_.CountMiss(RequestLabels(project), reason);
  EXPECT_EQ(Total(Row(project).misses()), 1);
  EXPECT_EQ(Total(Row(project, v1::TRAFFIC_FARM).misses()), 5);
  EXPECT_EQ(counters_.Snapshot().activity().changed_options().at("level"), 1);
}

TEST_F(CountersTest, LocalHitsAreNotAmongTheDaemonsHits) {
  counters_.CountLocalHits(4, {.micros = 10});
  const v1::Stats stats = counters_.Snapshot();
  EXPECT_EQ(stats.hits(), 0);
  EXPECT_EQ(stats.local_hits(), 4);
  EXPECT_EQ(stats.activity().locally_saved_micros(), 40);
}

TEST_F(CountersTest, SmokeTestsAndSideBySideRunsAreToldApart) {
  v1::Check check;
  check.set_outcome(v1::OUTCOME_DIFFERENT);
  check.set_validation_messages(2);
  for (const auto kind : {v1::CHECK_KIND_SMOKE_TEST, v1::CHECK_KIND_SIDE_BY_SIDE,
                          v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH}) {
    check.set_kind(kind);
    counters_.CountCheck(check);
  }
  const v1::Stats stats = counters_.Snapshot();
  EXPECT_EQ(stats.verifications(), 3);
  EXPECT_EQ(stats.validation_messages(), 6);
  EXPECT_EQ(stats.smoke_tests().at("failed"), 1);
  EXPECT_EQ(stats.side_by_side_runs().at("different"), 2);
}

TEST_F(CountersTest, ABucketIncludesItsUpperEnd) {
  using std::chrono::nanoseconds;
  for (const nanoseconds taken :
       {nanoseconds(10'000), nanoseconds(10'001), nanoseconds(INT64_MAX / 2)})
    counters_.Time(Step::kLookup, taken);
  const v1::Latency latency = counters_.Snapshot().activity().latencies().at("lookup");
  EXPECT_EQ(latency.counts(0), 1);
  EXPECT_EQ(latency.counts(1), 1);
  EXPECT_EQ(latency.counts(kBucketMicros.size()), 1);
}

TEST(CountersPropertyTest, TotalsAndRecentActivityAgreeHoweverTheyAreRead) {
  ExpectProperty(50, [] {
    Counters counters(Below(3));
    uint64_t requests = 0;
    v1::Activity taken;
    for (size_t left = Below(40); left > 0; --left, ++requests) {
      const std::string project = std::to_string(Below(5));
      const RequestLabels labels(project);
      const size_t result = Below(3);
      if (result == 0) counters.CountHit(labels, static_cast<Tier>(Below(3)), {});
      if (result == 1) counters.CountMiss(labels, {});
      if (result == 2) counters.CountError(labels);
      if (Below(4) == 0) counters.Snapshot();
      if (Below(4) == 0) Add(taken, counters.TakeRecentActivity());
    }
    Add(taken, counters.TakeRecentActivity());
    uint64_t taken_requests = 0;
    for (const v1::Requests& row : taken.requests())
      taken_requests += Total(row.hits()) + Total(row.misses()) + row.errors();
    const v1::Stats stats = counters.Snapshot();
    RC_ASSERT(stats.hits() + stats.misses() + stats.errors() == requests);
    RC_ASSERT(taken_requests == requests);
  });
}

}  // namespace
}  // namespace shadercache::testing
