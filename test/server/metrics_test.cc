#include "server/monitor/metrics.h"

#include <regex>

#include "server/monitor/counters.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class MetricsTest : public ::testing::Test {
 protected:
  std::string Text() {
    v1::Stats stats = counters_.Snapshot();
    stats.MergeFrom(stats_);
    stats.add_toolchains()->set_version("v2023.1");
    return MetricsOf(stats);
  }

  // `series` is a name without the prefix, and its labels.
  std::optional<double> Value(const std::string& series) {
    const std::string text = Text();
    const std::string start = "\nshadercache_" + series + " ";
    const size_t found = text.find(start);
    if (found == std::string::npos) return std::nullopt;
    return std::stod(text.substr(found + start.size()));
  }

  static std::set<std::string> Matches(const std::string& text, const char* pattern) {
    const std::regex expression(pattern);
    return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1),
            std::sregex_token_iterator()};
  }
  std::set<std::string> Names() { return Matches(Text(), R"(# TYPE shadercache_(\w+))"); }

  Counters counters_{/*max_projects=*/5};
  v1::Stats stats_;
};

// Prometheus would otherwise miss the first event of each.
TEST_F(MetricsTest, SeriesStartAtZero) {
  for (const char* series :
       {R"x(requests_total{result="hit",tier="shared",project="(none)",traffic="farm"})x",
        R"x(misses_total{cause="damaged",project="(none)",traffic="engine"})x",
        R"(verdicts_total{verdict="fallback"})", R"(smoke_tests_total{outcome="failed"})",
        R"(step_duration_seconds_count{step="prove"})", "refused_connections_total",
        "store_damage_total", "journal_lost_timestamp_seconds"})
    EXPECT_EQ(Value(series), 0) << series;
}

TEST_F(MetricsTest, AProjectsNameStaysInsideItsLabel) {
  const std::string project = "a\"} 7\n\\";
  counters_.CountError(RequestLabels(project));
  EXPECT_EQ(
      Value(R"(requests_total{result="error",tier="none",project="a\"} 7\n\\",traffic="farm"})"),
      1);
}

TEST_F(MetricsTest, HistogramsAreCumulativeAndInSeconds) {
  for (const int millis : {400, 2'000, 100'000})
    counters_.Time(Step::kProve, std::chrono::milliseconds(millis));
  EXPECT_EQ(Value(R"(step_duration_seconds_bucket{step="prove",le="0.25"})"), 0);
  EXPECT_EQ(Value(R"(step_duration_seconds_bucket{step="prove",le="0.5"})"), 1);
  EXPECT_EQ(Value(R"(step_duration_seconds_bucket{step="prove",le="60"})"), 2);
  EXPECT_EQ(Value(R"(step_duration_seconds_bucket{step="prove",le="+Inf"})"), 3);
  EXPECT_EQ(Value(R"(step_duration_seconds_sum{step="prove"})"), 102.4);
}

TEST_F(MetricsTest, TheCacheAndTheJournalAreWritableOrNotEachByItself) {
  stats_.mutable_store()->set_cache_error("no space left on device");
  EXPECT_EQ(Value(R"(store_writable{part="cache"})"), 0);
  EXPECT_EQ(Value(R"(store_writable{part="journal"})"), 1);
  stats_.clear_store();
  stats_.mutable_store()->set_journal_error("read-only file system");
  EXPECT_EQ(Value(R"(store_writable{part="cache"})"), 1);
  EXPECT_EQ(Value(R"(store_writable{part="journal"})"), 0);
}

TEST_F(MetricsTest, DamageAndALostJournalShow) {
  stats_.mutable_store()->set_damage_found(2);
  stats_.mutable_store()->set_journal_lost_at(1'720'000'001);
  EXPECT_EQ(Value("store_damage_total"), 2);
  EXPECT_EQ(Value("journal_lost_timestamp_seconds"), 1'720'000'001);
}

TEST_F(MetricsTest, RefusedConnectionsShow) {
  for (int i = 0; i < 3; ++i) counters_.CountRefusedConnection();
  EXPECT_EQ(Value("refused_connections_total"), 3);
}

// A daemon that works alone must not set off the alert on links.
TEST_F(MetricsTest, OnlyAConfiguredLinkHasASeries) {
  EXPECT_EQ(Value(R"(link_up{link="s3"})"), std::nullopt);
  stats_.mutable_shared_tier();
  EXPECT_EQ(Value(R"(link_up{link="s3"})"), 0);
  stats_.mutable_shared_tier()->mutable_link()->set_up(true);
  EXPECT_EQ(Value(R"(link_up{link="s3"})"), 1);
  EXPECT_EQ(Value(R"(link_up{link="valkey"})"), std::nullopt);
}

TEST_F(MetricsTest, TheReferenceListsEveryMetric) {
  const std::string reference = ReadFile(SOURCE_DIR "/docs/reference.md");
  for (const std::string& name : Names())
    EXPECT_NE(reference.find("`" + name + "`"), std::string::npos) << name;
}

TEST_F(MetricsTest, TheAlertsUseOnlyMetricsThatExist) {
  const std::string alerts = ReadFile(SOURCE_DIR "/deploy/monitoring/alerts.yml");
  EXPECT_THAT(Matches(alerts, R"(shadercache_(\w+))"), ::testing::IsSubsetOf(Names()));
}

}  // namespace
}  // namespace shadercache::testing
