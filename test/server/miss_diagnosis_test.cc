#include "server/cache/miss_diagnosis.h"

#include "storage/compression.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class MissDiagnosisTest : public ::testing::Test {
 protected:
  v1::MissReason Diagnose(const std::string& shader, const Asking& how = {}) const {
    return daemon_.core().diagnosis.Diagnose(daemon_.RequestFor(shader, how), how.project,
                                             how.name);
  }
  std::string Cause(const std::string& shader, const Asking& how = {}) const {
    return Name(Diagnose(shader, how).cause());
  }

  TestDaemon daemon_{{.max_bytes = 128 << 10}};
};

TEST_F(MissDiagnosisTest, WhatBecameOfItsOwnEntryComesFirst) {
  daemon_.Ask("evicted");
  for (const std::string& other : NumberedTexts(100, 20, 4000)) daemon_.Ask(other);
  daemon_.Ask("evicted", {.define = "X"});
  daemon_.Ask("unchecked", {kOff});
  ASSERT_THAT(daemon_.PurgeKey(daemon_.Ask(SourceOf("purged")).key()), IsOk());
  EXPECT_EQ(Cause("evicted"), "evicted");
  EXPECT_EQ(Cause("unchecked"), "unchecked");
  EXPECT_EQ(Cause(SourceOf("purged")), "purged");
  EXPECT_EQ(Cause("unheard of"), "new_shader");
}

TEST_F(MissDiagnosisTest, AModuleThatDoesNotMatchItsDigestIsDamageThatACompileMends) {
  daemon_.Ask("a");
  daemon_.Stop();
  ASSERT_THAT(Database::Open(daemon_.data() / "rocksdb", {})
                  .value()
                  ->Write({{"b" + Digest::Of(Optimised("a")).bytes(), Compress("other")}}),
              IsOk());
  daemon_.Start();
  const Reply reply = daemon_.Ask("a");
  EXPECT_EQ(reply.origin, "damaged");
  EXPECT_EQ(reply.code, Optimised("a"));
  EXPECT_EQ(daemon_.core().data.health().damage_found(), 1);
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("a").origin, "disk");
}

TEST_F(MissDiagnosisTest, AnotherToolchainsEntryIsNamedButNotItsRefusalAsTooNew) {
  const Digest key = daemon_.Ask("a").key();
  const v1::MissReason reason = Diagnose("a", {.toolchain = "newer"});
  EXPECT_EQ(reason.cause(), v1::MISS_CAUSE_NEW_TOOLCHAIN);
  EXPECT_EQ(reason.nearest_key(), key.bytes());
  EXPECT_EQ(daemon_.Ask("too-new").origin, "new_shader");
}

TEST_F(MissDiagnosisTest, OtherOptionsAreListedAgainstTheNearestEntry) {
  daemon_.Ask("a", {.define = "TAPS=4"});
  const v1::MissReason reason = Diagnose("a", {.define = "TAPS=8"});
  EXPECT_EQ(reason.cause(), v1::MISS_CAUSE_OTHER_OPTIONS);
  ASSERT_EQ(reason.changes_size(), 1);
  EXPECT_EQ(reason.changes(0).option(), "define");
  EXPECT_THAT(reason.changes(0).was(), ElementsAre("TAPS=4"));
  EXPECT_THAT(reason.changes(0).now(), ElementsAre("TAPS=8"));
}

TEST_F(MissDiagnosisTest, ANameThatTheProjectHasUsedForOtherBytesIsNewBytes) {
  daemon_.Ask("a", {.project = "game", .name = "sky.frag"});
  EXPECT_EQ(Cause("b", {.project = "game", .name = "./sky.frag"}), "new_bytes");
  EXPECT_EQ(Cause("b", {.project = "other", .name = "sky.frag"}), "new_shader");

  EXPECT_EQ(Cause("b", {.project = "game", .name = "twin.frag"}), "new_shader");
  daemon_.core().diagnosis.NoteName("game", "twin.frag", Digest::Of("a"));
  EXPECT_EQ(Cause("b", {.project = "game", .name = "twin.frag"}), "new_bytes");
}

TEST(OptionChangesTest, ThereAreSomeExactlyWhenTheRequestsDiffer) {
  const auto any = [] {
    Options options{.level = static_cast<Level>(Below(2)), .strip = Below(4) == 0};
    for (size_t left = Below(3); left > 0; --left)
      options.passes.emplace_back(Below(2) == 0 ? "ccp" : "merge-blocks");
    if (Below(3) == 0) options.front_end.defines = {"A=" + std::to_string(Below(2))};
    return Canonical(options).value();
  };
  ExpectProperty(500, [&] {
    const Options was = any();
    const Options now = any();
    RC_ASSERT(ChangesBetween(was, now).empty() == (was == now));
  });
}

}  // namespace
}  // namespace shadercache::testing
