#include "server/admin/pack_check.h"

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class PackCheckTest : public ::testing::Test {
 protected:
  // What `pack` would send for a pack of one shader.
  v1::CheckPackRequest Pack(const std::string& shader, const Asking& how = {}) const {
    const ShaderRequest asked = daemon_.RequestFor(shader, how);
    v1::CheckPackRequest request;
    request.add_shaders()->set_id(asked.request_id.bytes().substr(0, 16));
    request.mutable_shaders(0)->set_sha256(Digest::Of(daemon_.Ask(shader, how).code).bytes());
    request.set_fingerprint(asked.toolchain.fingerprint.bytes());
    request.set_needs_proof(how.verify == kOff);
    request.set_journal_loss_id(daemon_.core().data.health().journal_loss_id());
    return request;
  }

  std::string Check(const v1::CheckPackRequest& request) const {
    const auto problems = CheckPack(daemon_.core().cache, daemon_.core().pools.compile, request,
                                    [] { return false; });
    if (!problems.ok()) return std::string(problems.status().message());
    return problems->empty() ? "fit" : problems->front().reason();
  }

  void EvictAll() const {
    for (const std::string& other : NumberedTexts(100, 20, 4000)) daemon_.Ask(other);
  }

  TestDaemon daemon_{{.device = "gpu", .max_bytes = 128 << 10}};
};

TEST_F(PackCheckTest, AProvedPackIsFitUntilADeviceFindsItsShaderWrongUnderAnyKey) {
  const v1::CheckPackRequest pack = Pack(SourceOf("crashes-driver"), {.define = "PACKED"});
  EXPECT_EQ(Check(pack), "fit");
  daemon_.Ask("crashes-driver", {kRequired});
  EXPECT_THAT(Check(pack),
              ::testing::StartsWith("withdrawn: the optimised shader failed its smoke test"));
  EXPECT_EQ(Check(Pack(SourceOf("crashes-driver"), {.define = "PACKED"})), "fit");

  EvictAll();
  daemon_.Restart();
  EXPECT_THAT(Check(pack), ::testing::StartsWith("withdrawn"));
}

TEST_F(PackCheckTest, CodeThatIsWrongForAnotherReferenceIsFit) {
  const v1::CheckPackRequest pack = Pack("a");
  v1::Invalidation ban;
  *ban.mutable_wrong() = DigestProtoOf(Optimised("a"));
  ban.set_reference(Digest::Of("another reference").bytes());
  ASSERT_THAT(daemon_.core().data.revocations().Add({ban}, Origin::kThisDaemon), IsOk());
  EXPECT_EQ(Check(pack), "fit");
}

TEST_F(PackCheckTest, OnlyAPurgeByKeyFaultsItAndOnlyUntilTheShaderIsMadeAgain) {
  for (const std::string& shader : {std::string("a"), SourceOf("b"), std::string("too-new")}) {
    const v1::CheckPackRequest pack = Pack(shader);
    ASSERT_THAT(daemon_.Purge("all: true"), IsOk());
    EXPECT_EQ(Check(pack), "fit");
    ASSERT_THAT(daemon_.PurgeKey(daemon_.Ask(shader).key()), IsOk());
    EXPECT_EQ(Check(pack), "withdrawn: it was purged") << shader;
    daemon_.Ask(shader);
    EXPECT_EQ(Check(pack), "fit");
  }
}

TEST_F(PackCheckTest, APurgeOfAKeyThatWasEvictedFaultsItToo) {
  for (const std::string& shader : {std::string("a"), SourceOf("b")}) {
    const v1::CheckPackRequest pack = Pack(shader);
    const Digest key = daemon_.Ask(shader).key();
    EvictAll();
    ASSERT_THAT(daemon_.PurgeKey(key), IsOk());
    EXPECT_EQ(Check(pack), "withdrawn: it was purged") << shader;
  }
}

TEST_F(PackCheckTest, APurgeOfWhatAnotherToolchainMadeDoesNot) {
  const v1::CheckPackRequest pack = Pack("a");
  ASSERT_THAT(daemon_.PurgeKey(daemon_.Ask("a", {.toolchain = "newer"}).key()), IsOk());
  EXPECT_EQ(Check(pack), "fit");
}

TEST_F(PackCheckTest, APackWithoutProofsIsProvedAgainstTheStoredEntries) {
  const v1::CheckPackRequest right = Pack(SourceOf("a"), {kOff});
  EXPECT_EQ(Check(right), "fit");
  EXPECT_EQ(Check(Pack("miscompiled", {kOff})), "not proved: not_proved");
  EvictAll();
  EXPECT_EQ(Check(right), "not proved: the daemon does not have what it was made of");
}

TEST_F(PackCheckTest, AShaderWhoseProofHasFailedSinceIsWithdrawn) {
  const v1::CheckPackRequest pack = Pack("unprovable", {kOff});
  daemon_.Ask("unprovable");
  EXPECT_EQ(Check(pack), "withdrawn: bad-pass is not proved");
  EXPECT_EQ(Check(Pack("unprovable", {kOff})), "fit");
}

TEST_F(PackCheckTest, AfterALossOfTheJournalItCanTellOnlyOfPacksMadeSince) {
  const v1::CheckPackRequest before = Pack("a");
  daemon_.Stop();
  for (const char* name : Journal::kFileNames) fs::remove(daemon_.data() / name);
  daemon_.Start();
  EXPECT_THAT(Check(before), ::testing::StartsWith("cannot tell: the daemon's journal was lost"));
  const v1::CheckPackRequest after = Pack("a");
  daemon_.Restart();
  EXPECT_EQ(Check(after), "fit");
}

TEST_F(PackCheckTest, ADaemonThatCannotFollowItsFleetCannotTell) {
  MemoryBucket bucket;
  const v1::CheckPackRequest pack = Pack("a");
  daemon_.options.bucket = &bucket;
  daemon_.link.is_away = true;
  daemon_.Restart();
  EXPECT_THAT(Check(pack), ::testing::StartsWith("cannot tell: the daemon is behind"));
  daemon_.Stop();
}

TEST_F(PackCheckTest, AMalformedRequestIsRefused) {
  v1::CheckPackRequest pack = Pack("a");
  pack.mutable_shaders(0)->set_id("short");
  EXPECT_THAT(Check(pack), HasSubstr("an id of 16 bytes"));
}

}  // namespace
}  // namespace shadercache::testing
