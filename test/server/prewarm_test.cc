// Jobs of shaders, from their intake to the store.

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ShaderJobTest : public ::testing::Test {
 protected:
  // As "cached/compiled/failed".
  static std::string Counts(const v1::Job& job) {
    return absl::StrCat(job.cached(), "/", job.compiled(), "/", job.failed());
  }

  std::vector<std::string> Findings(const v1::Job& job) const {
    std::vector<std::string> lines;
    const std::vector<v1::Finding> findings = daemon_.core().jobs.Findings(job.number()).value();
    lines.reserve(findings.size());
    for (const v1::Finding& finding : findings)
      lines.push_back(finding.name() + ": " + finding.message());
    return lines;
  }

  void UseSmallStore() {
    daemon_.options.max_bytes = 128 << 10;
    daemon_.Restart();
  }
  void Flood() const {
    for (const std::string& shader : NumberedTexts(1000, 25, 2000)) daemon_.Ask(shader);
  }
  void UpgradeTools() {
    daemon_.options.tools_version = "2";
    daemon_.Restart();
  }

  TestDaemon daemon_;
};

TEST_F(ShaderJobTest, OnlyWhatMissesIsCompiledAndFailuresAndFallbacksAreListed) {
  daemon_.Ask("cached");
  const v1::Job job =
      daemon_.Prewarm({"cached", "new", SourceOf("source"), "invalid", "unprovable"});
  EXPECT_EQ(Counts(job), "1/3/1");
  EXPECT_EQ(job.verdicts().at("verified"), 3);
  EXPECT_THAT(Findings(job),
              ElementsAre("invalid: it is not valid", "unprovable: bad-pass is not proved"));

  const v1::Job again = daemon_.Prewarm({"new", SourceOf("source"), "invalid", "unprovable"});
  EXPECT_EQ(Counts(again), "3/0/1");
  EXPECT_EQ(Findings(again), Findings(job));
}

TEST_F(ShaderJobTest, ItAsksOnceForEachInputThatItLacksAndAddsNothingUntilItHasThem) {
  daemon_.Ask("known", {.define = "OTHER"});
  v1::AddToJobRequest request;
  request.set_number(daemon_.core().intake.Start({}, true).value().number());
  for (const char* shader : {"known", "new", "new"})
    *request.add_items() = BatchOf(shader, {.sends_input = false}).items(0);
  request.add_unreadable()->set_name("missing.spv");
  const v1::AddToJobResponse first = daemon_.core().intake.Add(request).value();
  EXPECT_THAT(first.inputs_wanted(), ElementsAre(1));
  EXPECT_EQ(first.job().shaders(), 0);

  request.mutable_items(1)->mutable_input()->set_data("new");
  const v1::Job job = daemon_.core().intake.Add(request).value().job();
  EXPECT_EQ(job.waiting(), 3);
  EXPECT_EQ(job.failed(), 1);
}

TEST_F(ShaderJobTest, ABadSpecStartsNoJob) {
  const auto start = [&](const std::string& spec) {
    return daemon_.core().intake.Start(FromText<v1::JobSpec>(spec), true);
  };
  EXPECT_THAT(start("name: '" + std::string(1025, 'x') + "'"),
              FailsWith(absl::StatusCode::kInvalidArgument, "1024"));
  EXPECT_THAT(start("toolchain: 'other'"), FailsWith(absl::StatusCode::kNotFound, "linked, newer"));
  EXPECT_THAT(start("toolchain: '" + std::string(64, 'a') + "'"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "toolchain"));
  EXPECT_THAT(start("verify: VERIFY_POLICY_REQUIRED"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "device"));
  EXPECT_THAT(daemon_.core().jobs.List(), ::testing::IsEmpty());
}

TEST_F(ShaderJobTest, ItGoesOnAfterARestartWithTheToolchainThatItStartedWith) {
  daemon_.compiler.Pause();
  const uint64_t survivor = daemon_.StartJob(NumberedTexts(0, 10)).number();
  daemon_.Restart();
  daemon_.compiler.Resume();
  EXPECT_EQ(Counts(daemon_.AwaitJob(survivor)), "0/10/0");

  daemon_.compiler.Pause();
  const uint64_t orphan = daemon_.StartJob({"a"}).number();
  UpgradeTools();
  EXPECT_THAT(Findings(daemon_.AwaitJob(orphan)),
              ElementsAre(HasSubstr("no longer has that toolchain")));
}

TEST_F(ShaderJobTest, ADryRunCountsAsCompilingWouldAndChangesNothing) {
  daemon_.Ask("too-new");
  daemon_.Ask("unchecked", {kOff});
  const v1::Job job = daemon_.Prewarm({"too-new", "unchecked", "new"}, "dry_run: true pin: '1.0'");
  EXPECT_EQ(job.cached(), 1);
  EXPECT_EQ(job.left_undone(), 2);
  EXPECT_THAT(daemon_.core().data.pins().List(), ::testing::IsEmpty());
  EXPECT_EQ(daemon_.compiler.optimised, 2);
}

TEST_F(ShaderJobTest, AShaderThatIsLargerThanTheStoreFailsAloneAndEvictsNothing) {
  UseSmallStore();
  daemon_.Ask("in use");
  // The second fits, but not with its two modules.
  const v1::Job job =
      daemon_.Prewarm({NumberedTexts(0, 1, 200'000)[0], NumberedTexts(1, 1, 50'000)[0], "small"});
  EXPECT_EQ(Counts(job), "0/1/2");
  EXPECT_THAT(Findings(job), ::testing::Each(HasSubstr("larger than the whole store")));
  EXPECT_TRUE(daemon_.Has("in use"));
}

TEST_F(ShaderJobTest, AnUploadThatTheStoreCannotTakeIsStillCompiledForAnEngine) {
  UseSmallStore();
  const std::string huge = NumberedTexts(0, 1, 200'000)[0];
  daemon_.core().local->PutUpload(Digest::Of(huge), huge);
  EXPECT_TRUE(daemon_.Ask(huge, {.sends_input = false}).code == Optimised(huge));
  EXPECT_THAT(Findings(daemon_.Prewarm({huge}, "verify: VERIFY_POLICY_OFF toolchain: 'newer'")),
              ElementsAre(HasSubstr("larger than the whole store")));
}

TEST_F(ShaderJobTest, APinHoldsAllThatItTakesToServeItsShaders) {
  UseSmallStore();
  daemon_.Ask(SourceOf("cached"));
  const std::vector<std::string> shaders = {"plain", SourceOf("cached"), SourceOf("new"), "too-new",
                                            SourceOf("too-new too")};
  EXPECT_EQ(daemon_.Prewarm(shaders, "pin: '1.0'").failed(), 0);
  EXPECT_EQ(daemon_.core().data.pins().List().at(0).shaders(), shaders.size());
  Flood();
  daemon_.Restart();
  Flood();
  for (const std::string& shader : shaders) EXPECT_EQ(daemon_.Ask(shader).origin, "disk") << shader;
}

TEST_F(ShaderJobTest, APinThatOutgrowsTheStoreFailsForTheRest) {
  UseSmallStore();
  uint64_t failed = 0;
  const std::vector<std::string> shaders = NumberedTexts(0, 20, 2000);
  for (const std::string& shader : shaders)
    failed += daemon_.Prewarm({shader}, "pin: '1.0'").failed();
  EXPECT_GT(failed, 0);
  EXPECT_EQ(std::ranges::count_if(shaders,
                                  [&](const std::string& shader) { return daemon_.Has(shader); }),
            shaders.size() - failed);
}

TEST_F(ShaderJobTest, PrewarmingPushesWhatEnginesUseOutOfNeitherMemoryNorTheStore) {
  UseSmallStore();
  daemon_.Ask("in use");
  for (int first = 0; first < 30; first += 5) daemon_.Prewarm(NumberedTexts(first, 5, 2000));
  EXPECT_GT(daemon_.core().Stats().evictions(), 0);
  EXPECT_EQ(daemon_.Ask("in use").origin, "memory");
  EXPECT_EQ(daemon_.Ask(NumberedTexts(29, 1, 2000)[0]).origin, "disk");
}

constexpr char kFromCache[] = "from_cache { asked_within_seconds: 3600 } ";

TEST_F(ShaderJobTest, ARebuildTakesWhatEnginesAskedForHottestFirstWithItsOwnOptions) {
  daemon_.Ask("cold");
  for (int i = 0; i < 3; ++i) daemon_.Ask(SourceOf("warm"), {.define = "X"});
  for (int i = 0; i < 9; ++i) daemon_.Ask("hot");
  daemon_.Ask("invalid");
  daemon_.Prewarm({"unasked"});
  UpgradeTools();

  EXPECT_EQ(Counts(daemon_.Prewarm({}, kFromCache)), "0/3/0");
  EXPECT_THAT(daemon_.compiler.inputs(),
              ElementsAre("cold", "warm", "hot", "unasked", "hot", "warm", "cold"));
  EXPECT_TRUE(daemon_.Has(SourceOf("warm"), {.define = "X"}));
}

TEST_F(ShaderJobTest, ARebuildKeepsSpirvThatWasAskedForBesideItsSource) {
  daemon_.Ask(SourceOf("a"));
  daemon_.Ask("a", {.project = "binaries"});
  UpgradeTools();
  daemon_.Prewarm({}, std::string(kFromCache) + "project: 'binaries'");
  EXPECT_TRUE(daemon_.Has("a"));
}

TEST_F(ShaderJobTest, AProjectsRebuildTakesOnlyItsShadersAndShowsNoOtherProjectsNames) {
  const Digest key =
      daemon_.Ask("unprovable", {.project = "secret", .name = "final_boss.frag"}).key();
  daemon_.Ask("only theirs", {.project = "secret"});
  daemon_.Ask("unprovable", {.project = "mine"});
  const v1::Job job = daemon_.Prewarm({}, std::string(kFromCache) + "project: 'mine'");
  EXPECT_EQ(job.shaders(), 1);
  EXPECT_THAT(Findings(job), ElementsAre(::testing::StartsWith(key.hex())));
}

class ScriptedQueue final : public WorkQueue {
 public:
  bool is_open() const override { return true; }
  void Post(const v1::JobSpec& /*spec*/, const v1::Item& item,
            const std::shared_ptr<Listener>& listener) override {
    listener->OnReturned(/*is_set_aside=*/item.name() == "deadly");
  }
};

TEST_F(ShaderJobTest, AShaderThatComesBackFromOtherDaemonsUndoneIsCompiledHereUnlessItWasSetAside) {
  daemon_.options.remote.emplace().make_queue = [](const Toolset&, Dispatcher&, size_t) {
    return std::make_unique<ScriptedQueue>();
  };
  daemon_.Restart();
  const v1::Job job = daemon_.Prewarm({"lost", "deadly"});
  EXPECT_EQ(Counts(job), "0/1/1");
  EXPECT_THAT(Findings(job), ElementsAre(HasSubstr("set aside")));
  EXPECT_THAT(daemon_.compiler.inputs(), ElementsAre("lost"));
}

}  // namespace
}  // namespace shadercache::testing
