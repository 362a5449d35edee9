// The counters against what clients did and saw, and the cause of each miss.

#include <csignal>

#include <absl/strings/match.h>

#include "test/support/engine.h"
#include "test/support/farm_test.h"
#include "test/support/http.h"

namespace shadercache::testing {
namespace {

class MonitoringTest : public FarmTest {
 protected:
  std::string Get(const std::string& path) const { return HttpGet(daemon_, path).body; }

  // The sum of the series that have all of `labels`, such as result="hit".
  double Metric(const std::string& name, const Words& labels = {}) const {
    std::istringstream text(Get("/metrics"));
    std::optional<double> sum;
    for (std::string line; std::getline(text, line);) {
      const auto is_there = [&](const std::string& label) {
        return absl::StrContains(line, label);
      };
      if (line.substr(0, line.find_first_of("{ ")) == "shadercache_" + name &&
          std::ranges::all_of(labels, is_there))
        sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
    return sum.value();
  }
  double Misses(const std::string& cause) const {
    return Metric("misses_total", {"cause=\"" + cause + "\""});
  }

  // Has `explain` foretell the miss, the metric count it, and `explain` remember it.
  nlohmann::json ExpectMiss(const std::string& cause, const std::string& path,
                            const Words& flags = {}) const {
    Words explain = flags;
    explain.insert(explain.begin(), {"explain", path});
    const nlohmann::json before = daemon_.Json(explain);
    EXPECT_EQ(before["cached"], false);
    EXPECT_EQ(before["miss"]["cause"], cause);
    const double counted = Misses(cause);
    Compile(path, flags);
    EXPECT_EQ(Misses(cause), counted + 1) << cause;
    EXPECT_EQ(daemon_.Json(explain)["miss"], before["miss"]);
    return before["miss"];
  }
};

TEST_F(MonitoringTest, TheCountersMatchAScriptedWorkload) {
  const std::string ten = Shaders("ten", 0, 10);
  const std::string bad = WriteFile(folder_ / "bad.spv", NumberedShader(0).substr(0, 40));
  // It takes a lookup, an upload, a compile and a download.
  const std::string large = WriteFile(
      folder_ / "large.frag", "#version 450\nvoid main() {}\n//" + std::string(2 << 20, 'x'));
  std::map<std::string, int> seen;
  const auto compile = [&](const std::string& path, Words flags) {
    flags.insert(flags.begin(), {"compile", path, "-o", folder_ / "out/", "--json"});
    for (const nlohmann::json& line : daemon_.Run(flags).Lines())
      ++seen[line.contains("error") ? "error" : line["cache"].get<std::string>()];
  };
  const auto prewarm = [&](const std::string& path, Words flags) {
    flags.insert(flags.begin(), {"prewarm", path});
    const nlohmann::json job = daemon_.Json(flags);
    for (const auto& [result, field] :
         {std::pair("hit", "cached"), {"miss", "compiled"}, {"error", "failed"}})
      seen[result] += job[field].get<int>();
  };
  prewarm(Shaders("four", 0, 4), {"--project", "game"});
  daemon_.CountCached(ten);
  compile(ten, {"--project", "game"});
  compile(ten, {"--project", "tools"});
  compile(Shaders("two", 9, 2), {"--farm"});
  prewarm(ten, {"--project", "game"});
  for (int round = 0; round < 2; ++round) {
    compile(bad, {});
    compile(large, {"-g"});
  }
  prewarm(bad, {});
  {
    const std::string local = folder_ / "local";
    const shc::Client engine(ClientDesc(daemon_.address(), local.c_str()));
    ASSERT_EQ(shc_client_sync(engine.get(), kAmple), SHC_OK);
    for (int round = 0; round < 4; ++round) engine.Get({}, RequestFor(NumberedShader(0)), kAmple);
    ++seen["hit"];
    ASSERT_EQ(shc_client_sync(engine.get(), kAmple), SHC_OK);
    // Its own thread may be the one that is reporting them.
    Await("the local hits", [&] { return daemon_.Stats().local_hits() >= 3; });
  }

  EXPECT_EQ(seen, (std::map<std::string, int>{{"hit", 27}, {"miss", 12}, {"error", 3}}));
  const v1::Stats stats = daemon_.Stats();
  for (const auto& [result, count] : {std::pair<std::string, uint64_t>("hit", stats.hits()),
                                      {"miss", stats.misses()},
                                      {"error", stats.errors()}}) {
    EXPECT_EQ(count, seen[result]) << result;
    EXPECT_EQ(Metric("requests_total", {"result=\"" + result + "\""}), count) << result;
  }
  const std::pair<Words, int> parts[] = {{{"\"game\"", "\"farm\"", "\"miss\""}, 4},
                                         {{"\"game\"", "\"farm\"", "\"hit\""}, 10},
                                         {{"\"game\"", "\"engine\"", "\"disk\""}, 4},
                                         {{"\"game\"", "\"engine\"", "\"miss\""}, 6},
                                         {{"\"tools\"", "\"memory\""}, 10},
                                         {{"\"(none)\"", "\"farm\""}, 3},
                                         {{"\"(none)\"", "\"engine\""}, 5}};
  for (const auto& [labels, count] : parts)
    EXPECT_EQ(Metric("requests_total", labels), count) << ::testing::PrintToString(labels);
  EXPECT_EQ(Metric("misses_total"), 12);
  EXPECT_EQ(Metric("local_hits_total"), 3);
  EXPECT_EQ(Metric("compiles_total"), 13);
  EXPECT_EQ(Metric("verdicts_total", {"verified"}), 12);
  EXPECT_EQ(Metric("proofs_total", {"\"proved"}), 12);
  EXPECT_EQ(Metric("smoke_tests_total") + Metric("side_by_side_runs_total"), 0);
  EXPECT_EQ(Metric("step_duration_seconds_count", {"optimise"}), 12);
  uint64_t bytes = 0;
  for (const fs::path& module : ModulesIn(ten)) bytes += fs::file_size(module);
  EXPECT_EQ(Metric("saved_bytes_total", {"\"tools\""}), bytes);
  EXPECT_GT(Metric("saved_seconds_total", {"\"tools\""}), 0);
  // Engines had 16 hits and 7 misses.
  EXPECT_THAT(daemon_.Run({"stats"}).out, HasSubstr("69.6%"));
}

TEST_F(MonitoringTest, OneWhoGivesUpWaitingHasMissed) {
  daemon_.SignalWorker(SIGSTOP);
  Process client(daemon_.Command({"compile", Shaders("in", 0, 3), "-o", folder_ / "out"}));
  Await("the queue", [&] { return daemon_.Stats().queued() == 2; });
  kill(client.pid(), SIGKILL);
  Await("the misses", [&] { return Misses("new_shader") == 3; });
}

TEST_F(MonitoringTest, AShaderThatKeepsFindingTheQueueFullIsOneMiss) {
  Restart({"--max-queue", "2"});
  daemon_.SignalWorker(SIGSTOP);
  const Process blocker(
      daemon_.Command({"compile", Shaders("first", 0, 1), "-o", folder_ / "out"}));
  Await("the worker", [&] { return daemon_.Stats().running() == 1; });
  const Process filler(daemon_.Command({"compile", Shaders("next", 1, 2), "-o", folder_ / "out"}));
  Await("a full queue", [&] { return daemon_.Stats().queued() == 2; });
  Process client(daemon_.Command({"compile", Shaders("in", 3, 5), "-o", folder_ / "out"}));
  Await("retries", [&] { return daemon_.Stats().turned_away() >= 15; });
  EXPECT_EQ(daemon_.Stats().misses(), 5);
  EXPECT_EQ(Misses("queue_full"), 5);
  daemon_.SignalWorker(SIGCONT);
  EXPECT_THAT(client.Wait().out, HasSubstr("5 misses, 0 failed"));
  Await("the others", [&] { return !blocker.running() && !filler.running(); });
  EXPECT_EQ(Metric("requests_total"), 8);
}

TEST_F(MonitoringTest, ANameThatOnlyEverHitIsKnownToo) {
  Compile(Shaders("theirs", 0, 1));
  const std::string path = Shaders("ours", 0, 1) + "/0.spv";
  Compile(path, {"--project", "game"});
  ExpectMiss("new_bytes", WriteFile(path, NumberedShader(1)), {"--project", "game"});
}

TEST_F(MonitoringTest, ProjectsPastTheBoundAreCountedTogetherAndTheirNamesStayText) {
  Restart({"--max-projects", "2"});
  const std::string shader = Shaders("in", 0, 1);
  for (const char* project : {"a\"} 7\n\\", "b", "c", "d", "b"})
    Compile(shader, {"--project", project});
  EXPECT_EQ(Metric("requests_total", {R"(project="a\"} 7\n\\")"}), 1);
  EXPECT_EQ(Metric("requests_total", {"project=\"b\""}), 2);
  EXPECT_EQ(Metric("requests_total", {"project=\"(other)\""}), 2);
  EXPECT_EQ(Metric("requests_total"), 5);
}

TEST_F(MonitoringTest, EditsOptionsAndPurgesAreToldApart) {
  const std::string path = WriteFile(folder_ / "a.frag", "#version 450\nvoid main() {}");
  ExpectMiss("new_shader", path);
  const std::string first = daemon_.Json({"explain", path})["key"];
  WriteFile(path, "#version 450\nlayout(location = 0) out float o;\nvoid main() { o = 1; }");
  EXPECT_EQ(ExpectMiss("new_bytes", path)["nearest_key"], first);
  ExpectMiss("other_options", path, {"-Os", "-DA=1", "-DB=1"});
  EXPECT_EQ(ExpectMiss("other_options", path, {"-Os", "-DA=1", "-DB=2"})["changes"],
            nlohmann::json::parse(R"([{"option": "define", "was": ["B=1"], "now": ["B=2"]}])"));
  EXPECT_EQ(Metric("changed_options_total", {"define"}), 2);
  EXPECT_EQ(Metric("changed_options_total", {"level"}), 1);
  EXPECT_THAT(daemon_.Run({"explain", path, "--strip"}).out,
              HasSubstr("strip: was not set, now true"));
  WriteFile(path, "#version 450\nvoid main() { discard; }");
  ExpectMiss("new_shader", path, {"--project", "another"});
  daemon_.Json({"purge", "--all"});
  Restart();
  EXPECT_EQ(daemon_.Json({"explain", first})["miss"]["cause"], "purged");
  ExpectMiss("purged", path);
}

TEST_F(MonitoringTest, EvictionsNewToolchainsAndMissingChecksAreToldApart) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string path = Shaders("first", 0, 1) + "/0.spv";
  Restart({"--max-size", "128KiB"});
  Compile(path);
  Compile(Shaders("more", 1, 55));
  ExpectMiss("evicted", path);
  Restart({"--toolchain", *NewerTools()});
  ExpectMiss("new_toolchain", path);
  Compile(path, {"--verify", "off", "-Os"});
  Restart({"--toolchain", *NewerTools()});
  EXPECT_EQ(daemon_.Json({"explain", path, "-Os"})["miss"]["cause"], "unchecked");
  Compile(path, {"-Os"});
  EXPECT_EQ(Misses("unchecked"), 1);
  EXPECT_EQ(Metric("misses_total"), 1);
}

TEST_F(MonitoringTest, TheHistorySurvivesARestart) {
  const std::string shaders = Shaders("in", 0, 3);
  for (int round = 0; round < 3; ++round) {
    Compile(shaders);
    daemon_.Stop(SIGTERM);
    daemon_.Start(Flags());
  }
  for (const std::string span : {"hour", "day", "month"}) {
    const auto overview = nlohmann::json::parse(Get("/api/overview?span=" + span));
    std::pair<int, int> counts;
    for (const nlohmann::json& point : overview["points"])
      counts = {counts.first + point["hits"].get<int>(),
                counts.second + point["misses"].get<int>()};
    EXPECT_EQ(counts, std::pair(6, 3)) << span;
  }
}

}  // namespace
}  // namespace shadercache::testing
