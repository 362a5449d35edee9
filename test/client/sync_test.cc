// How the local cache and the daemon keep each other informed.

#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

using SyncTest = EngineTest;

TEST_F(SyncTest, AWithdrawnShaderStopsBeingServed) {
  const std::string miscompiled = ReadFile(CasePath("ssa-lost-update"));
  shc_client_desc desc = WithLocalCache();
  const shc::Client quiet(desc);
  const shc::Profile unproved = ProfileWith({.verify = SHC_VERIFY_OFF});
  const shc::Result wrong = quiet.Get(unproved, RequestFor(miscompiled), kAmple);
  quiet.Get({}, request_, kAmple);
  daemon_.Stop(SIGTERM);
  EXPECT_EQ(quiet.Get(unproved, RequestFor(miscompiled), 0)->origin, SHC_ORIGIN_LOCAL_CACHE);

  daemon_.Start(Flags({}));
  desc.sync_interval_ms = 10;
  const shc::Client other_process(desc);
  ASSERT_EQ(daemon_.Run({"reverify", "--wait"}).status, 0);
  Await("the withdrawal",
        [&] { return quiet.Get(unproved, RequestFor(miscompiled), 0)->status != SHC_OK; });
  EXPECT_EQ(quiet.Get({}, request_, 0)->origin, SHC_ORIGIN_LOCAL_CACHE);
  const shc::Result right = quiet.Get(unproved, RequestFor(miscompiled), kAmple);
  EXPECT_STREQ(right->culprit, "ssa-rewrite");
  EXPECT_NE(shc::Bytes(right), shc::Bytes(wrong));
}

TEST_F(SyncTest, AnotherStoreEmptiesTheCacheAndARestartDoesNot) {
  const shc::Client client(WithLocalCache());
  client.Get({}, request_, kAmple);
  for (const bool wiped : {false, true}) {
    daemon_.Stop(SIGTERM);
    if (wiped) fs::remove_all(daemon_.data());
    daemon_.Start(Flags());
    ASSERT_EQ(client.Sync(kAmple), SHC_OK) << shc_last_error();
    EXPECT_EQ(client.Get({}, request_, 0)->status, wiped ? SHC_TIMEOUT : SHC_OK);
  }
}

TEST_F(SyncTest, AnUncheckedAnswerIsNotGivenToOneWhoRequiresACheck) {
  const shc::Client client(WithLocalCache());
  client.Get({}, request_, kAmple);
  const shc::Result strict =
      client.Get(ProfileWith({.verify = SHC_VERIFY_REQUIRED}), request_, kAmple);
  EXPECT_EQ(strict->status, SHC_UNSUPPORTED);
  EXPECT_THAT(strict->message, HasSubstr("no Vulkan device"));
}

TEST_F(SyncTest, ReportedHitsKeepAShaderInTheDaemon) {
  daemon_.Stop(SIGTERM);
  daemon_.Start(Flags({"--device", "none", "--max-size", "128KiB"}));
  const shc::Client engine(WithLocalCache());
  const shc::Client farm(ClientDesc(address_));
  const std::string forgotten = NumberedShader(1000);
  GetAll(engine, {shader_, forgotten});
  for (int i = 1; i <= 100; ++i) {
    farm.Get({}, RequestFor(NumberedShader(i)), kAmple);
    ASSERT_EQ(engine.Get({}, request_, 0)->origin, SHC_ORIGIN_LOCAL_CACHE);
    if (i % 10 == 0) {
      ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
    }
  }
  Await("the last report", [&] { return daemon_.Stats().local_hits() == 100; });
  EXPECT_EQ(farm.Get({}, request_, kAmple)->origin, SHC_ORIGIN_DAEMON);
  EXPECT_EQ(farm.Get({}, RequestFor(forgotten), kAmple)->origin, SHC_ORIGIN_COMPILED);
}

TEST_F(SyncTest, ADamagedCacheIsRebuilt) {
  shc::Client(WithLocalCache()).Get({}, request_, kAmple);
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(local_)) {
    if (file.is_regular_file()) WriteFile(file, "rubbish");
  }
  const shc::Client client(WithLocalCache());
  EXPECT_EQ(client.Get({}, request_, kAmple)->origin, SHC_ORIGIN_DAEMON);
  EXPECT_EQ(client.Get({}, request_, kAmple)->origin, SHC_ORIGIN_LOCAL_CACHE);
}

}  // namespace
}  // namespace shadercache::testing
