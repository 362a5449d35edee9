// `prewarm` and `jobs`.

#include <absl/strings/str_cat.h>

#include "client/rpc/farm_client.h"
#include "test/support/farm_test.h"
#include "test/support/fossilize.h"

namespace shadercache::testing {
namespace {

class PrewarmTest : public FarmTest {
 protected:
  // One input in more permutations than two batches hold, all of which become the same SPIR-V.
  std::string LongManifest(const std::string& body) const {
    WriteFile(folder_ / "a.frag", "#version 450\nvoid main() {" + body + "}");
    nlohmann::json permutations;
    for (int i = 0; i < 11; ++i) permutations["M" + std::to_string(i)] = {0, 1};
    const nlohmann::json shader = {{"path", "a.frag"}, {"permutations", permutations}};
    return WriteFile(folder_ / "long.json", nlohmann::json{{"shaders", {shader, "a.frag"}}}.dump());
  }

  // The store takes only one batch at a time, and the worker none, so the job stays open.
  void LeaveAJobOpen(const std::string& manifest) {
    Restart({"--max-size", "400KiB"});
    daemon_.SignalWorker(SIGSTOP);
    const Process client(daemon_.Command({"prewarm", manifest}));
    Await("the first batch", [&] { return daemon_.Stats().farm_backlog() > 0; });
  }
};

TEST_F(PrewarmTest, WhatItPreparesIsAHitAndSpoilsNoHitRate) {
  const std::string shaders = Shaders("in", 0, 5);
  WriteFile(shaders + "/capture.FOZ", FozHeader() + FozModule(1, NumberedShader(5), true));
  const nlohmann::json job = daemon_.Json({"prewarm", shaders});
  EXPECT_EQ(job["state"], "done");
  EXPECT_EQ(job["compiled"], 6);
  EXPECT_EQ(job["verdicts"], nlohmann::json({{"verified", 6}}));
  Compile(Shaders("asked", 0, 6));
  const v1::Stats stats = daemon_.Stats();
  EXPECT_EQ(stats.hits(), 6);
  EXPECT_THAT(daemon_.Run({"stats"}).out, HasSubstr("hit rate   100.0%"));
  EXPECT_THAT(daemon_.Run({"prewarm", shaders}).out, HasSubstr("6 cached, 0 compiled, 0 failed"));
}

TEST_F(PrewarmTest, OnlyTheInputsOfMissesAreAskedFor) {
  Compile(Shaders("in", 0, 1));
  FarmClient client(daemon_.address(), {}, Deadline::max(), [](const absl::Status&) {});
  v1::AddToJobRequest request;
  request.set_number(client.Start({}, false)->number());
  for (const int number : {0, 1, 1, 2})
    request.add_items()->mutable_input()->mutable_digest()->set_sha256(
        Digest::Of(NumberedShader(number)).bytes());
  EXPECT_THAT(client.Add(request)->inputs_wanted(), ElementsAre(1, 3));
  for (const auto& [index, number] : {std::pair(1, 1), std::pair(3, 2)})
    request.mutable_items(index)->mutable_input()->set_data(NumberedShader(number));
  // As after an answer that was lost.
  for (int time = 0; time < 2; ++time) EXPECT_EQ(client.Add(request)->job().shaders(), 4);
  EXPECT_THAT(client.Seal(request.number(), "other"), FailsWith(absl::StatusCode::kAborted, ""));
}

TEST_F(PrewarmTest, APermutationIsWhatTheSameFlagsWouldCompile) {
  const std::string source = WriteFile(folder_ / "fx/lit.frag", R"(#version 450
    #include <gain.h>
    layout(location = 0) out float o;
    void main() { o = GAIN * TAPS; })");
  WriteFile(folder_ / "inc/gain.h", "#define GAIN 2.0");
  const std::string manifest = WriteFile(folder_ / "all.json", R"({"options": ["-I", "inc", "-Os"],
    "shaders": [{"path": "fx", "permutations": {"TAPS": [4, 8, "oops"]}}]})");
  const Exit exit = daemon_.Run({"prewarm", manifest});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.out, HasSubstr("0 cached, 2 compiled, 1 failed"));
  EXPECT_THAT(exit.out, HasSubstr("lit.frag -DTAPS=oops: <source>:4: error: 'oops'"));
  EXPECT_EQ(daemon_.Json({"compile", source, "-o", folder_ / "o.spv", "-Os", "-I", folder_ / "inc",
                          "-DTAPS=8"})["cache"],
            "hit");
}

TEST_F(PrewarmTest, EachFailureIsNamedOnEveryRunAndTheRestGoOn) {
  const std::string shaders = Shaders("in", 0, 2);
  WriteFile(shaders + "/bad.spv", "text");
  WriteFile(shaders + "/bad.foz", "text");
  for (int run = 0; run < 2; ++run) {
    const Exit exit = daemon_.Run({"prewarm", shaders, folder_ / "absent", "--json"});
    EXPECT_EQ(exit.status, 1);
    Words failed;
    for (const nlohmann::json& line : exit.Lines()) {
      if (line.contains("error"))
        failed.push_back(fs::path(line["input"].get<std::string>()).filename());
    }
    EXPECT_THAT(failed, ::testing::UnorderedElementsAre("bad.spv", "bad.foz", "absent"));
    EXPECT_EQ(exit.Lines().back()[run == 0 ? "compiled" : "cached"], 2);
  }
}

TEST_F(PrewarmTest, AFallbackIsNamed) {
  EXPECT_THAT(Daemon().Run({"prewarm", BUILD_DIR "/examples"}).out,
              ::testing::AllOf(HasSubstr("1 fallback, 3 verified"),
                               HasSubstr("record_scan.comp.spv: fallback: ")));
}

TEST_F(PrewarmTest, ADryRunOnlyCounts) {
  Compile(Shaders("some", 0, 2));
  EXPECT_THAT(daemon_.Run({"prewarm", Shaders("all", 0, 5), "--dry-run"}).out,
              HasSubstr("2 cached, 3 would miss"));
  EXPECT_EQ(daemon_.Stats().compiles(), 2);
  EXPECT_EQ(daemon_.Run({"jobs"}).out, "there are no jobs\n");
}

TEST_F(PrewarmTest, AJobNeedsNeitherItsClientNorItsFilesAndSurvivesAKill) {
  daemon_.SignalWorker(SIGSTOP);
  EXPECT_EQ(
      daemon_.Json({"prewarm", Shaders("in", 0, 20), "--detach", "--name", "nightly"})["waiting"],
      20);
  fs::remove_all(folder_ / "in");
  EXPECT_THAT(daemon_.Run({"jobs"}).out,
              ::testing::ContainsRegex("1  running .* nightly: .*20 waiting"));
  Restart();
  EXPECT_EQ(daemon_.Json({"jobs", "1", "--follow"})["compiled"], 20);
  EXPECT_EQ(daemon_.Stats().entries(), 20);
}

TEST_F(PrewarmTest, AClientWaitsOutARestart) {
  daemon_.SignalWorker(SIGSTOP);
  Process client(daemon_.Command({"prewarm", Shaders("in", 0, 10), "--json"}));
  Await("the job", [&] { return daemon_.Stats().farm_backlog() == 10; });
  Restart();
  const Exit exit = client.Wait();
  EXPECT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(exit.Line()["compiled"], 10);
}

TEST_F(PrewarmTest, TheSameCommandResumesTheJobOfAClientThatWasKilled) {
  const std::string manifest = LongManifest("");
  LeaveAJobOpen(manifest);
  EXPECT_EQ(daemon_.Json({"jobs", "1"})["shaders"], 1024);
  Restart();
  const nlohmann::json job = daemon_.Json({"prewarm", manifest});
  EXPECT_EQ(job["job"], 1);
  EXPECT_EQ(job["compiled"], 2049);
}

TEST_F(PrewarmTest, ChangedFilesStartAnotherJob) {
  LeaveAJobOpen(LongManifest(""));
  Restart();
  const nlohmann::json job = daemon_.Json({"prewarm", LongManifest("discard;")});
  EXPECT_EQ(job["job"], 2);
  EXPECT_EQ(job["compiled"], 2049);
  EXPECT_EQ(daemon_.Json({"jobs", "1"})["state"], "cancelled");
}

TEST_F(PrewarmTest, CancellingDropsWhatWaitsAndEndsItsFollower) {
  daemon_.SignalWorker(SIGSTOP);
  Process client(daemon_.Command({"prewarm", Shaders("in", 0, 10)}));
  Await("the job", [&] { return daemon_.Stats().queued() > 0; });
  EXPECT_EQ(daemon_.Json({"jobs", "1", "--cancel"})["left_undone"], 10);
  EXPECT_EQ(client.Wait().status, 1);
  Await("the queue to empty", [&] { return daemon_.Stats().queued() == 0; });
  EXPECT_EQ(daemon_.Run({"jobs", "2"}).err, "shadercache: there is no job 2\n");
}

TEST_F(PrewarmTest, AnEnginesMissAndAnotherProjectDoNotWaitForALongJob) {
  daemon_.SignalWorker(SIGSTOP);
  daemon_.Json({"prewarm", LongManifest(""), "--detach", "--project", "large"});
  daemon_.Json({"prewarm", Shaders("small", 0, 3), "--detach", "--project", "small"});
  Process engine(daemon_.Command({"compile", Shaders("engine", 3, 1), "-o", folder_ / "out"}));
  Await("the queue", [&] { return daemon_.Stats().queued() == 3 + 3 + 1; });
  daemon_.SignalWorker(SIGCONT);
  EXPECT_EQ(engine.Wait().status, 0);
  EXPECT_EQ(daemon_.Json({"jobs", "2", "--follow"})["compiled"], 3);
  EXPECT_EQ(daemon_.Json({"jobs", "1"})["state"], "running");
}

TEST_F(PrewarmTest, WhatEnginesUseIsRebuiltForANewToolchain) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string used = Shaders("used", 0, 3);
  Compile(used, {"-Os"});
  daemon_.Json({"prewarm", Shaders("unused", 3, 2)});
  Restart({"--toolchain", "linked", "--toolchain", *NewerTools()});
  const Words rebuild = {"prewarm", "--from-cache", "--toolchain", *NewerTools()};
  EXPECT_EQ(daemon_.Json(rebuild)["compiled"], 3);
  EXPECT_EQ(daemon_.Json(rebuild)["cached"], 3);
  Restart({"--toolchain", *NewerTools()});
  EXPECT_EQ(daemon_.CountCached(used, {"-Os"}), 3);
}

// A toolchain that refuses them all leaves their order in the job's findings.
TEST_F(PrewarmTest, TheHottestAreRebuiltFirst) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string tools = WrapNewerTools(
      folder_ / "tools", "spirv-val", "[[ $1 == --version ]] || { echo error: no >&2; exit 1; }");
  Restart({"--toolchain", "linked", "--toolchain", tools});
  const std::string used = Shaders("used", 0, 4);
  for (const char* name : {"", "/1.spv", "/1.spv", "/1.spv", "/3.spv", "/3.spv", "/0.spv"})
    Compile(used + name);
  std::string order;
  for (const auto& line :
       daemon_.Run({"prewarm", "--from-cache", "--toolchain", tools, "--json"}).Lines())
    order += fs::path(line.value("input", "")).stem();
  EXPECT_EQ(order, "1302");
}

}  // namespace
}  // namespace shadercache::testing
