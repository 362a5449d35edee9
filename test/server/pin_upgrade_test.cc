#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class PinUpgradeTest : public ::testing::Test {
 protected:
  // Stores and pins an entry as release 0.1 made them: under another fingerprint, and without the
  // prover.
  Digest PinOldEntry(const std::string& input, bool with_input = true) const {
    internal::Compiled compiled;
    internal::Entry& entry = *compiled.mutable_entry();
    *entry.mutable_input() = DigestProtoOf(input);
    *entry.mutable_reference()->mutable_digest() = DigestProtoOf("old");
    compiled.set_reference("old");
    entry.set_fingerprint(Digest::Of("0.1").bytes());
    entry.mutable_report()->set_toolchain("newer");
    const Digest key = shadercache::KeyOf(entry);
    EXPECT_THAT(daemon_.core().local->Put(key, compiled, with_input ? input : "", {}).stored,
                IsOk());
    internal::PinnedKeys pinned;
    pinned.set_name("1.0");
    pinned.add_keys(key.bytes());
    EXPECT_THAT(daemon_.core().data.pins().Add(pinned, Origin::kThisDaemon), IsOk());
    return key;
  }

  void RestartAndAwaitUpgrade() {
    daemon_.Restart();
    Await("the upgrade",
          [&] { return !daemon_.core().data.journal().Get("pins-upgraded").empty(); });
  }
  void SetUp() override { daemon_.core().pin_upgrade.Stop(); }

  TestDaemon daemon_;
};

TEST_F(PinUpgradeTest, APinMovesToEntriesMadeByTheToolchainOfTheSameVersion) {
  const Digest old_key = PinOldEntry("a");
  PinOldEntry(SourceOf("b"));
  RestartAndAwaitUpgrade();
  EXPECT_FALSE(daemon_.core().data.pins().Contains(old_key));
  EXPECT_EQ(daemon_.core().data.pins().List().at(0).shaders(), 2);
  EXPECT_EQ(daemon_.Purge("all: true")->purged(), 2);
  EXPECT_TRUE(daemon_.Has("a", {.toolchain = "newer"}));
  EXPECT_TRUE(daemon_.Has(SourceOf("b"), {.toolchain = "newer"}));
}

TEST_F(PinUpgradeTest, ItStaysOnAnEntryThatCannotBeRebuilt) {
  const Digest refused = PinOldEntry("invalid");
  const Digest without_input = PinOldEntry("a", /*with_input=*/false);
  RestartAndAwaitUpgrade();
  EXPECT_TRUE(daemon_.core().data.pins().Contains(refused));
  EXPECT_TRUE(daemon_.core().data.pins().Contains(without_input));
}

TEST_F(PinUpgradeTest, OneThatAStopInterruptsIsTakenUpAgain) {
  const Digest old_key = PinOldEntry("a");
  daemon_.compiler.Pause();
  daemon_.Restart();
  daemon_.compiler.AwaitPaused();
  daemon_.Stop();
  daemon_.compiler.Resume();
  RestartAndAwaitUpgrade();
  EXPECT_FALSE(daemon_.core().data.pins().Contains(old_key));
}

TEST_F(PinUpgradeTest, APinThatIsRemovedMeanwhileDoesNotComeBack) {
  PinOldEntry("a");
  daemon_.compiler.Pause();
  daemon_.Restart();
  daemon_.compiler.AwaitPaused();
  ASSERT_THAT(daemon_.core().data.pins().Remove("", "1.0", Origin::kThisDaemon), IsOk());
  daemon_.compiler.Resume();
  Await("the upgrade", [&] { return !daemon_.core().data.journal().Get("pins-upgraded").empty(); });
  EXPECT_THAT(daemon_.core().data.pins().List(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace shadercache::testing
