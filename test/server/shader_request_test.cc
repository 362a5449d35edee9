#include "server/cache/shader_request.h"

#include "proto/identity/request_id.h"
#include "proto/toolchain_name.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ShaderRequestTest : public ::testing::Test {
 protected:
  // As "the toolchain, then the one for what is too new".
  std::string Choose(const std::string& name) const {
    const absl::StatusOr<ToolchainChoice> choice = ChooseToolchain(tools_, name);
    if (!choice.ok()) return std::string(choice.status().message());
    return absl::StrCat(choice->toolchain != nullptr ? choice->toolchain->name() : "gone",
                        ", then ", choice->newer != nullptr ? choice->newer->name() : "none");
  }

  absl::StatusOr<ShaderRequest> Read(const v1::Batch& batch) const {
    const absl::StatusOr<BatchReader> reader = BatchReader::Open(tools_, batch);
    return reader.ok() ? reader->Read(batch.items(0)) : reader.status();
  }

  const Toolset tools_ = FakeCompiler::Tools("");
};

TEST_F(ShaderRequestTest, OnlyARequestThatDoesNotInsistMayGoToTheNewerToolchain) {
  const std::string linked = tools_.toolchains[0].fingerprint();
  const std::string gone(64, 'a');
  EXPECT_EQ(Choose(""), "linked, then newer");
  EXPECT_EQ(Choose("linked"), "linked, then none");
  EXPECT_EQ(Choose(linked), "linked, then none");
  EXPECT_EQ(Choose(linked + kOrNewest), "linked, then newer");
  EXPECT_EQ(Choose(tools_.toolchains[1].fingerprint() + kOrNewest), "newer, then none");
  EXPECT_EQ(Choose(gone), "gone, then none");
  EXPECT_EQ(Choose("other"), "the daemon has no toolchain of that name; it has linked, newer");
}

TEST_F(ShaderRequestTest, TheNearestToolchainToAnEntrysIsOneOfItsVersionOrElseTheDefault) {
  EXPECT_EQ(NearestToolchain(tools_, FromText<internal::Entry>("report { toolchain: 'newer' }"))
                .toolchain->name(),
            "newer");
  EXPECT_EQ(NearestToolchain(tools_, FromText<internal::Entry>("report { toolchain: 'ancient' }"))
                .toolchain->name(),
            "linked");
}

TEST_F(ShaderRequestTest, TheKeyCoversTheInputOptionsAndToolsAndNothingElse) {
  const ShaderRequest plain = Read(BatchOf("a")).value();
  EXPECT_EQ(plain.key, CacheKey(RequestId(Digest::Of("a"), ""), plain.toolchain.fingerprint));
  EXPECT_EQ(
      Read(
          BatchOf(
              "a",
              {.verify = kOff, .project = "p", .name = "n", .is_farm = true, .sends_input = false}))
          ->key,
      plain.key);
  const std::set keys = {plain.key, Read(BatchOf("b"))->key,
                         Read(BatchOf("a", {.define = "X"}))->key, plain.ForNewerToolchain().key,
                         plain.KeyWith(tools_.FrontEndFor(InputKind::kSource))};
  EXPECT_EQ(keys.size(), 5);
}

TEST_F(ShaderRequestTest, ASourcesSpirvIsAskedForWithoutTheFrontEndsOptions) {
  const ShaderRequest source = Read(BatchOf(SourceOf("a"), {.define = "X"})).value();
  EXPECT_EQ(source.ForOutput(Digest::Of("a")).key, Read(BatchOf("a"))->key);
}

TEST_F(ShaderRequestTest, AnItemsOwnOptionsTakeThePlaceOfTheBatchs) {
  v1::Batch batch = BatchOf("a", {.define = "X"});
  batch.mutable_items(0)->mutable_options();
  EXPECT_EQ(Read(batch)->key, Read(BatchOf("a"))->key);
}

TEST_F(ShaderRequestTest, WhatIsMalformedOrPastALimitIsRefusedWithItsCause) {
  const auto refusal = [&](const std::function<void(v1::Batch&)>& spoil) {
    v1::Batch batch = BatchOf("a");
    spoil(batch);
    const absl::Status status = Read(batch).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return std::string(status.message());
  };
  EXPECT_THAT(
      refusal([](v1::Batch& batch) { batch.mutable_items(0)->mutable_input()->set_data("b"); }),
      HasSubstr("do not match"));
  EXPECT_THAT(refusal([](v1::Batch& batch) { batch.mutable_items(0)->clear_input(); }),
              HasSubstr("32 bytes"));
  EXPECT_THAT(
      refusal([](v1::Batch& batch) { batch.mutable_items(0)->set_name(std::string(1025, 'x')); }),
      HasSubstr("1024 bytes"));
  EXPECT_THAT(refusal([](v1::Batch& batch) { batch.set_verify(static_cast<v1::VerifyPolicy>(9)); }),
              HasSubstr("policy"));
  EXPECT_THAT(refusal([](v1::Batch& batch) {
                while (batch.items_size() <= 1024) batch.add_items();
              }),
              HasSubstr("1024 items"));
}

}  // namespace
}  // namespace shadercache::testing
