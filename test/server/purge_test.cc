#include "server/cache/purge.h"
#include "test/server/fakes/test_daemon.h"
#include "test/support/forgetful_disk.h"

namespace shadercache::testing {
namespace {

class PurgeTest : public ::testing::Test {
 protected:
  // As "purged/shared/pinned".
  std::string Purge(const std::string& filters, const std::vector<Digest>& keys = {}) const {
    const v1::PurgeCounts counts = daemon_.Purge(filters, keys).value();
    return absl::StrCat(counts.purged(), "/", counts.shared(), "/", counts.pinned());
  }

  void EvictAll() const {
    for (const std::string& other : NumberedTexts(100, 20, 4000)) daemon_.Ask(other);
  }

  ForgetfulDisk disk_;
  TestDaemon daemon_{{.max_bytes = 128 << 10, .env = disk_.env()}};
};

TEST_F(PurgeTest, AKeyGoesFromMemoryAndDiskAndIntoTheLog) {
  const Digest key = daemon_.Ask("a").key();
  daemon_.Ask("b");
  EXPECT_EQ(Purge("dry_run: true", {key}), "1/0/0");
  EXPECT_TRUE(daemon_.Has("a"));
  EXPECT_EQ(Purge("", {key}), "1/0/0");
  EXPECT_EQ(daemon_.core().Stats().entries(), 1);

  ASSERT_EQ(daemon_.Log().size(), 1);
  EXPECT_EQ(daemon_.Log()[0].request_id(), daemon_.RequestFor("a").request_id.bytes());
  EXPECT_FALSE(daemon_.Log()[0].swept());
  EXPECT_EQ(daemon_.Ask("a").origin, "purged");
  EXPECT_EQ(daemon_.Ask("a").origin, "memory");
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("a").origin, "disk");
}

TEST_F(PurgeTest, AKeyThatWasEvictedIsStillWithdrawnByItsRequestId) {
  const Digest key = daemon_.Ask("a").key();
  EvictAll();
  ASSERT_FALSE(daemon_.Has("a"));
  const v1::PurgeCounts counts = daemon_.PurgeKey(key).value();
  EXPECT_EQ(counts.purged(), 1);
  EXPECT_THAT(counts.unknown_keys(), ::testing::IsEmpty());
  EXPECT_EQ(daemon_.Log().at(0).request_id(), daemon_.RequestFor("a").request_id.bytes());
}

TEST_F(PurgeTest, AnEvictedKeyIsNotTakenPastTheOtherFilters) {
  const Digest key = daemon_.Ask("a", {.project = "racer"}).key();
  EvictAll();
  for (const char* filter :
       {"project: 'other'", "older_than_seconds: 3600", "verdicts: 'fallback'"})
    EXPECT_THAT(daemon_.Purge(filter, {key}).value().unknown_keys(), ElementsAre(key.bytes()))
        << filter;
  EXPECT_THAT(daemon_.Log(), ::testing::IsEmpty());
  EXPECT_EQ(Purge("project: 'racer'", {key}), "1/0/0");
}

TEST_F(PurgeTest, ASourceTakesAlongAnEvictedSourceOfTheSameSpirv) {
  const Digest key = daemon_.Ask(SourceOf("a", "one")).key();
  daemon_.Ask(SourceOf("a", "other"));
  EvictAll();
  EXPECT_EQ(Purge("", {key}), "3/0/0");
  EXPECT_THAT(daemon_.Log(), ::testing::Contains(::testing::Property(
                                 &v1::Invalidation::request_id,
                                 daemon_.RequestFor(SourceOf("a", "other")).request_id.bytes())));
}

TEST_F(PurgeTest, AKeyOfWhichNothingIsKnownIsLoggedAndReported) {
  const Digest key = Digest::Of("never seen");
  const v1::PurgeCounts counts = daemon_.PurgeKey(key).value();
  EXPECT_EQ(counts.purged(), 0);
  EXPECT_THAT(counts.unknown_keys(), ElementsAre(key.bytes()));
  EXPECT_EQ(daemon_.Log().at(0).key(), key.bytes());
}

TEST_F(PurgeTest, AnEntryThatAFailingDiskKeptInMemoryGoesByKeyAndByFilter) {
  disk_.SetFailing(true);
  const Digest key = daemon_.Ask("a").key();
  daemon_.Ask(SourceOf("b"));
  ASSERT_EQ(daemon_.Ask("a").origin, "memory");
  ASSERT_EQ(daemon_.core().Stats().entries(), 0);

  EXPECT_EQ(Purge("", {key}), "1/0/0");
  EXPECT_EQ(daemon_.Log().at(0).request_id(), daemon_.RequestFor("a").request_id.bytes());
  daemon_.Purge("all: true").IgnoreError();
  daemon_.Ask("a");
  daemon_.Ask(SourceOf("b"));
  EXPECT_EQ(daemon_.compiler.optimised, 4);
}

TEST_F(PurgeTest, AKeyStaysPurgedThoughAFailingDiskKeepsItsEntry) {
  const Digest key = daemon_.Ask("a").key();
  disk_.SetFailing(true);
  EXPECT_EQ(Purge("", {key}), "1/0/0");
  daemon_.Stop();
  disk_.SetFailing(false);
  daemon_.Start();
  ASSERT_EQ(daemon_.core().Stats().entries(), 1);
  EXPECT_EQ(daemon_.Ask("a").origin, "purged");
}

TEST_F(PurgeTest, ASourceGoesWithItsSpirvAndAllThatShareIt) {
  daemon_.Ask(SourceOf("a", "twin"));
  daemon_.Ask(SourceOf("b"));
  EXPECT_EQ(Purge("", {daemon_.Ask(SourceOf("a")).key()}), "3/0/0");
  EXPECT_FALSE(daemon_.Has(SourceOf("a", "twin")));
  EXPECT_EQ(Purge("", {daemon_.Ask("b").key()}), "2/0/0");
  EXPECT_EQ(daemon_.Log().size(), 5);
}

TEST_F(PurgeTest, AnEvictedSourceStillTakesItsSpirvAlong) {
  const Digest key = daemon_.Ask(SourceOf("a")).key();
  for (const std::string& other : NumberedTexts(100, 20, 4000)) {
    daemon_.Ask(other);
    daemon_.Ask("a");
  }
  ASSERT_FALSE(daemon_.Has(SourceOf("a")));
  EXPECT_EQ(Purge("", {key}), "2/0/0");
  EXPECT_FALSE(daemon_.Has("a"));
}

TEST_F(PurgeTest, AnEntryGoesWithTheLastProjectThatUsesIt) {
  daemon_.Ask("of a", {.project = "a"});
  daemon_.Ask("of both", {.project = "a"});
  daemon_.Ask("of both", {.project = "b"});
  daemon_.Ask("of nobody");
  EXPECT_EQ(Purge("project: 'a'"), "1/1/0");
  EXPECT_EQ(Purge("project: 'a'"), "0/0/0");
  EXPECT_EQ(Purge("project: ''"), "1/0/0");
  EXPECT_EQ(Purge("project: 'b'"), "1/0/0");
}

TEST_F(PurgeTest, AProjectIsNotToldWhatAnotherCallsTheSameBytes) {
  const Digest key = daemon_.Ask("a", {.project = "secret", .name = "final_boss.frag"}).key();
  daemon_.Ask("a", {.project = "mine"});
  daemon_.Ask("b", {.project = "mine", .name = "sky.frag"});
  EXPECT_THAT(daemon_.Purge("all: true dry_run: true")->examples(),
              ::testing::Contains("final_boss.frag"));
  Purge("project: 'secret'");
  EXPECT_THAT(daemon_.Purge("project: 'mine'")->examples(),
              ::testing::UnorderedElementsAre(key.hex(), "sky.frag"));
}

TEST_F(PurgeTest, AnEntryMustMatchEveryFilter) {
  daemon_.Ask("a");
  daemon_.Ask("b", {kOff});
  daemon_.Ask("invalid");
  daemon_.Ask("too-new", {.toolchain = "newer"});
  EXPECT_EQ(Purge("older_than_seconds: 3600"), "0/0/0");
  EXPECT_EQ(Purge("toolchain: '" + std::string(64, 'a') + "'"), "0/0/0");
  EXPECT_EQ(Purge("toolchain: 'newer' verdicts: 'skipped'"), "0/0/0");
  EXPECT_EQ(Purge("toolchain: 'linked' verdicts: ['skipped', 'refused']"), "2/0/0");
  EXPECT_EQ(Purge("toolchain: 'linked' verdicts: 'verified'"), "1/0/0");
  EXPECT_TRUE(daemon_.Has("too-new", {.toolchain = "newer"}));
  EXPECT_TRUE(std::ranges::all_of(daemon_.Log(), &v1::Invalidation::swept));
}

TEST_F(PurgeTest, ASourceHasTheVerdictOfItsSpirv) {
  for (int i = 0; i < 4; ++i) daemon_.Ask(SourceOf("unprovable", std::to_string(i)));
  daemon_.Ask(SourceOf("a"));
  EXPECT_EQ(Purge("verdicts: 'fallback'"), "5/0/0");
  EXPECT_EQ(daemon_.core().Stats().entries(), 2);
}

TEST_F(PurgeTest, APinHoldsAgainstAnyPurgeButItsOwnProjectsOrAForcedOne) {
  daemon_.Ask("a", {.project = "other"});
  daemon_.Prewarm({"a", "b"}, "project: 'game' pin: '1.0'");
  daemon_.Ask("loose");
  EXPECT_EQ(Purge("project: 'other'"), "0/0/1");
  EXPECT_EQ(Purge("", {daemon_.RequestFor("a").key}), "0/0/1");
  EXPECT_EQ(Purge("all: true"), "1/0/2");
  EXPECT_EQ(Purge("all: true force: true dry_run: true"), "2/0/0");
  EXPECT_EQ(Purge("project: 'game'"), "1/1/0");
  EXPECT_EQ(daemon_.core().data.pins().List().at(0).shaders(), 2);
}

TEST_F(PurgeTest, ASlipPurgesNothing) {
  daemon_.Ask("a");
  for (const char* slip : {"", "force: true", "verdicts: 'fine'", "keys: 'short'"})
    EXPECT_THAT(daemon_.Purge(slip), FailsWith(absl::StatusCode::kInvalidArgument, "")) << slip;
  EXPECT_THAT(daemon_.Purge("toolchain: 'linkd'"),
              FailsWith(absl::StatusCode::kNotFound, "linked, newer"));
  EXPECT_THAT(daemon_.Purge("", std::vector<Digest>(1025)),
              FailsWith(absl::StatusCode::kInvalidArgument, "1024"));
  EXPECT_TRUE(daemon_.Has("a"));
}

TEST_F(PurgeTest, ALimitedTokenPurgesOnlyAsOneOfItsProjectsAndNeverByForce) {
  const Grant limited{.name = "team", .roles = ~0ULL, .projects = {"mine"}};
  for (const char* request : {"all: true", "project: 'theirs'", "project: 'mine' force: true"})
    EXPECT_THAT(daemon_.Purge(request, {}, limited),
                FailsWith(absl::StatusCode::kPermissionDenied, "team"))
        << request;
  EXPECT_THAT(daemon_.Purge("project: 'mine'", {}, limited), IsOk());
}

TEST_F(PurgeTest, ALargeOneReportsAsItGoesAndCanBeStopped) {
  daemon_.options = {};
  daemon_.Restart();
  daemon_.Prewarm(NumberedTexts(0, 1000));
  daemon_.Prewarm(NumberedTexts(1000, 100));
  auto rule = FromText<internal::PurgeRule>("request { all: true } asked_at: 4000000000");
  EXPECT_THAT(ApplyPurge(*daemon_.core().local, rule, [](const v1::PurgeCounts&) { return false; }),
              FailsWith(absl::StatusCode::kCancelled, ""));
  EXPECT_EQ(Purge("all: true"), "76/0/0");
}

}  // namespace
}  // namespace shadercache::testing
