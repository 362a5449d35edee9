#include <thread>

#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

using BlockingCallsTest = EngineTest;

TEST_F(BlockingCallsTest, GivesWhatTheCommandDoesAndOutlivesItsClient) {
  const std::string input = ReadFile(ExamplePath("blur.frag"));
  const shc::Profile profile = ProfileWith(
      {.level = SHC_LEVEL_SIZE, .flags = SHC_PROFILE_STRIP | SHC_PROFILE_WITH_REFLECTION});
  const auto get = [&] {
    return shc::Client(WithLocalCache()).Get(profile, RequestFor(input), kAmple);
  };
  const std::array results = {get(), get()};
  const nlohmann::json line = daemon_
                                  .Run({"compile", ExamplePath("blur.frag"), "-o", folder_ / "out",
                                        "-Os", "--strip", "--json", "--details"})
                                  .Line();
  EXPECT_EQ(line["cache"], "hit");
  EXPECT_EQ(results[0]->origin, SHC_ORIGIN_COMPILED);
  EXPECT_EQ(results[1]->origin, SHC_ORIGIN_LOCAL_CACHE);
  for (const shc::Result& result : results) {
    EXPECT_EQ(shc::Bytes(result), ReadFile(folder_ / "out"));
    EXPECT_EQ(std::bit_cast<Digest>(result->key).hex(), line["key"].get<std::string>());
    EXPECT_EQ(result->verdict, SHC_VERDICT_VERIFIED);
    EXPECT_EQ(result->proof, SHC_PROOF_PROVED);
    EXPECT_EQ(result->smoke_test, SHC_SMOKE_TEST_NO_DEVICE);
    EXPECT_EQ(result->flags, SHC_RESULT_LEGALIZED);
    EXPECT_EQ(result->stand_in, SHC_STAND_IN_NO);
    EXPECT_EQ(nlohmann::json::parse(result->reflection_json), line["reflection"]);
    EXPECT_STREQ(result->report_json, "");
  }
}

TEST_F(BlockingCallsTest, ADigestIsEnoughOnceTheDaemonHasTheInput) {
  const shc::Client client(ClientDesc(address_));
  const shc_digest digest = DigestFor(shader_);
  EXPECT_EQ(client.Get({}, shc::Request(digest), kAmple)->status, SHC_NOT_FOUND);
  client.Get({}, request_, kAmple);
  EXPECT_EQ(client.Get({}, shc::Request(digest), kAmple)->origin, SHC_ORIGIN_DAEMON);
  EXPECT_EQ(
      client.Get(ProfileWith({.level = SHC_LEVEL_NONE}), shc::Request(digest), kAmple)->origin,
      SHC_ORIGIN_COMPILED);
}

TEST_F(BlockingCallsTest, ABatchOfAnySizeGoesOnPastBadShaders) {
  std::vector<std::string> codes(2500, shader_);
  codes[1] = "";
  codes[2000] = NumberedShader(1);
  const auto results = GetAll(shc::Client(ClientDesc(address_)), codes);
  for (size_t i = 0; i < codes.size(); ++i)
    ASSERT_EQ(results[i]->status, i == 1 ? SHC_REFUSED : SHC_OK);
  EXPECT_THAT(results[1]->message, HasSubstr("empty"));
  EXPECT_EQ(results[1]->stand_in, SHC_STAND_IN_NO);
  EXPECT_NE(shc::Bytes(results[2000]), shc::Bytes(results[2001]));
  const v1::Stats stats = daemon_.Stats();
  EXPECT_EQ(stats.hits() + stats.misses() + stats.errors(), codes.size());
}

TEST_F(BlockingCallsTest, AFrozenOrDeadDaemonCostsOnlyTheTimeoutAndIsFoundAgain) {
  shc_client_desc desc = ClientDesc(address_);
  desc.patience_ms = UINT32_MAX;
  const shc::Client client(desc);
  ASSERT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
  Signal(SIGSTOP);
  const shc::Result frozen = client.Get({}, request_, 50);
  EXPECT_EQ(frozen->status, SHC_TIMEOUT);
  EXPECT_EQ(frozen->stand_in, SHC_STAND_IN_YES);

  daemon_.Stop(SIGKILL);
  const shc::Result dead =
      client.Get(ProfileWith({.flags = SHC_PROFILE_CLAMP_FETCH}), request_, 200);
  EXPECT_THAT(dead->status, ::testing::AnyOf(SHC_UNAVAILABLE, SHC_TIMEOUT));
  EXPECT_EQ(dead->stand_in, SHC_STAND_IN_NO);

  const std::jthread restart([&] { daemon_.Start(Flags()); });
  EXPECT_EQ(client.Get({}, request_, kAmple)->origin, SHC_ORIGIN_DAEMON);
}

TEST_F(BlockingCallsTest, ADaemonThatFreezesInMidUploadCostsOnlyTheTimeout) {
  const shc::Client client(ClientDesc(address_));
  // Flow control opens up, until it lets more go than the socket holds.
  std::string large(32 << 20, 'x');
  for (large[0] = 0; large[0] < 3; ++large[0]) client.Get({}, RequestFor(large), kAmple);
  const auto upload_frozen = [&](std::string_view) {
    Signal(SIGSTOP);
    const uint32_t header[8] = {32, 1};
    return large.replace(0, sizeof(header), reinterpret_cast<const char*>(header), sizeof(header));
  };
  EXPECT_EQ(client.PublishVulkanCache({sizeof(shc_vulkan_cache_desc), "game", "all"}, 1000,
                                      upload_frozen),
            SHC_TIMEOUT);
  EXPECT_EQ(client.Get({}, request_, 50)->status, SHC_TIMEOUT);
  Signal(SIGCONT);
  EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
}

TEST_F(BlockingCallsTest, AnIdleClientDoesNotHoldUpTheDaemonsEnd) {
  daemon_.Stop(SIGKILL);
  daemon_.Start(Flags({"--device", "none", "--drain-timeout", "10000"}));
  const shc::Client client(ClientDesc(address_));
  client.Get({}, request_, kAmple);
  Signal(SIGTERM);
  Await("the daemon's end", [&] { return !daemon_.process().running(); });
}

TEST_F(BlockingCallsTest, PacksAnswerFirstByDigestOrName) {
  const std::string examples = BUILD_DIR "/examples";
  const std::string input = ReadFile(ExamplePath("tone_map.frag"));
  const std::string pack = folder_ / "gäme.pack";
  const char* const packs[] = {pack.c_str()};
  const std::string none = "none";
  shc_client_desc desc = ClientDesc(none);
  desc.packs = packs;
  desc.pack_count = 1;
  EXPECT_FALSE(shc::Client(desc));
  EXPECT_THAT(shc_last_error(), HasSubstr("gäme.pack: it is missing"));

  const shc::Result served = shc::Client(ClientDesc(address_)).Get({}, RequestFor(input), kAmple);
  for (const char* flag : {"--farm", "--compress"}) {
    ASSERT_EQ(daemon_.Run({"pack", examples, "-o", pack, flag}).status, 0);
    const shc::Client client(desc);
    for (const shc_request& request :
         {RequestFor(input), shc::Request(nullptr, 0, "tone_map.frag.spv")}) {
      const shc::Result result = client.Get({}, request, kAmple);
      EXPECT_EQ(result->origin, SHC_ORIGIN_PACK);
      EXPECT_EQ(shc::Bytes(result), shc::Bytes(served));
    }
    EXPECT_EQ(client.Get(ProfileWith({.level = SHC_LEVEL_SIZE}), RequestFor(input), kAmple)->status,
              SHC_NOT_FOUND);
    EXPECT_EQ(client.TryGet({}, request_, kAmple)->stand_in, SHC_STAND_IN_YES);
  }
}

TEST_F(BlockingCallsTest, WrongCallsAreRefusedAndLaterStructsAreTaken) {
  const shc::Client client(ClientDesc(address_));
  EXPECT_EQ(shc::Result(shc_get(nullptr, nullptr, &request_, 0))->status, SHC_INVALID_ARGUMENT);
  EXPECT_THAT(client.Get({}, shc_request{}, 0)->message, HasSubstr("struct_size"));
  EXPECT_EQ(client.Get({}, shc::Sized<shc_request>(), 0)->status, SHC_INVALID_ARGUMENT);
  EXPECT_EQ(client.Get({}, shc::Request(shader_.data(), 65 << 20), kAmple)->status, SHC_REFUSED);
  EXPECT_EQ(ProfileWith({.flags = 1 << 20}), nullptr);
  const char* const pass = "-o";
  EXPECT_EQ(ProfileWith({.passes = &pass, .pass_count = 1}), nullptr);
  EXPECT_THAT(shc_last_error(), HasSubstr("-o"));

  struct Later {
    shc_request known;
    uint64_t added;
  };
  std::array<Later, 2> later = {{{request_}, {request_}}};
  for (Later& each : later) each.known.struct_size = sizeof(Later);
  size_t served = 0;
  const auto get_both = [&] {
    const shc_callback count = [](void* user, size_t, const shc_result* result) {
      *static_cast<size_t*>(user) += shc::Result(result)->status == SHC_OK ? 1 : 0;
    };
    return shc_get_many(client.get(), nullptr, &later[0].known, 2, kAmple, count, &served);
  };
  EXPECT_EQ(get_both(), SHC_OK);
  later[1].added = 1;
  EXPECT_EQ(get_both(), SHC_INVALID_ARGUMENT);
  EXPECT_EQ(served, 2);
}

TEST_F(BlockingCallsTest, ThreadsShareOneClient) {
  std::vector<std::string> codes(24);
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = NumberedShader(i);
  shc_client_desc desc = WithLocalCache();
  desc.sync_interval_ms = 1;
  desc.local_cache_bytes = 64 << 10;
  const shc::Client client(desc);
  const auto expected = GetAll(shc::Client(ClientDesc(address_)), codes);
  std::array<std::jthread, 6> threads;
  for (size_t first = 0; std::jthread & thread : threads) {
    thread = std::jthread([&, first] {
      for (size_t step = first; step < first + 300; ++step) {
        const size_t i = step * 7 % codes.size();
        const shc::Result result = step % 2 == 0 ? client.Get({}, RequestFor(codes[i]), kAmple)
                                                 : client.TryGet({}, RequestFor(codes[i]), kAmple);
        EXPECT_TRUE(result->status == SHC_NOT_YET || shc::Bytes(result) == shc::Bytes(expected[i]));
      }
    });
    first += 5;
  }
}

}  // namespace
}  // namespace shadercache::testing
