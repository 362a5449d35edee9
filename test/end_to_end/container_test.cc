// Direct3D containers, from the command line to a served or translated shader.

#include "storage/pack/reader.h"
#include "test/support/checks.h"
#include "test/support/containers.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class ContainerTest : public ::testing::Test {
 protected:
  void TearDown() override {
    daemon_.AwaitChecks();
    EXPECT_EQ(daemon_.Stats().validation_messages(), 0) << daemon_.process().err();
  }

  nlohmann::json Compile(const std::string& bytes, Words flags = {}) {
    flags.insert(flags.begin(), {"compile", WriteFile(folder_ / "in", bytes), "-o", folder_ / "out",
                                 "--json", "--details"});
    return daemon_.Run(flags).Line();
  }
  std::string Served() const { return ReadFile(folder_ / "out"); }

  const std::string pixel_ = ReadFile(ExampleContainerPath("ps"));
  TempDir folder_;
  Daemon daemon_{{"--validation-layer", "--workers", "1"}};
};

TEST_F(ContainerTest, TheExamplesShadersAreThoseOfItsSource) {
  if (!HasNewerVkd3d()) GTEST_SKIP() << "needs vkd3d 1.14";
  const std::string hlsl = ReadFile(SOURCE_DIR "/client/examples/d3d12/textured.hlsl");
  for (const auto& [stage, entry] : {std::pair("vs", "VSMain"), std::pair("ps", "PSMain")}) {
    const std::string ours = ReadFile(ExampleContainerPath(stage));
    const std::string fresh = Dxbc(stage + std::string("_5_0"), hlsl, entry);
    EXPECT_TRUE(*d3d::Parse(ours)->code() == *d3d::Parse(fresh)->code());
  }
}

TEST_F(ContainerTest, IsServedUnchangedAfterASmokeTestThroughVkd3d) {
  const nlohmann::json line = Compile(pixel_, {"--verify", "required"});
  EXPECT_EQ(Served(), pixel_);
  EXPECT_EQ(line["verdict"], "verified") << line;
  EXPECT_EQ(line["unchanged"], true);
  EXPECT_EQ(line["smoke_test"], "through vkd3d");
  EXPECT_EQ(line["evidence"]["smoke_test"], "passed");
  EXPECT_EQ(line["reflection"]["d3d"]["profile"], "ps_5_0");
  EXPECT_EQ(Compile(pixel_)["cache"], "hit");
  EXPECT_THAT(daemon_.Run({"explain", line["key"]}).out, HasSubstr("went through vkd3d"));
}

TEST_F(ContainerTest, StrippedItStillComesWithItsReflectionAndKeepsItsMark) {
  for (const auto mark :
       {v1::D3D_CHECKSUM_SIGNED, v1::D3D_CHECKSUM_UNSIGNED, v1::D3D_CHECKSUM_BYPASS}) {
    const nlohmann::json line = Compile(Marked(pixel_, mark), {"--strip"});
    EXPECT_EQ(line["verdict"], "verified") << line;
    EXPECT_EQ(line["reflection"]["d3d"]["resources"][0]["name"], "picture");
    EXPECT_THAT(Served(), Not(HasSubstr("picture")));
    EXPECT_EQ(d3d::Parse(Served()).value().checksum, mark);
  }
  // Now only its code tells.
  EXPECT_EQ(Compile(Served())["reflection"]["d3d"]["resources"].size(), 2);
}

TEST_F(ContainerTest, AnEmbeddedRootSignatureIsDescribedAndSurvivesStripping) {
  const std::string part = SomeRootSignature();
  for (const std::string& bytes :
       {WithPart(pixel_, {"RTS0", part}), d3d::Serialize({.parts = {{"RTS0", part}}})}) {
    const nlohmann::json line = Compile(bytes, {"--strip"});
    const nlohmann::json signature = line.at("reflection").at("d3d").at("root_signature");
    EXPECT_EQ(signature["parameters"][0]["ranges"][0]["count"], 4);
    EXPECT_EQ(signature["parameters"][0]["ranges"][0]["register_space"], 1);
    EXPECT_EQ(signature["parameters"][1]["shader_register"], 2);
    EXPECT_EQ(signature["static_samplers"][0]["max_lod"], 7);
    EXPECT_THAT(Served(), HasSubstr(part));
  }
}

TEST_F(ContainerTest, ItsTranslationIsOptimisedAndComparedAtTheDocumentedBindings) {
  const nlohmann::json line = Compile(pixel_, {"--to", "spirv"});
  EXPECT_EQ(line["verdict"], "verified") << line;
  EXPECT_FALSE(line.contains("unchanged"));
  EXPECT_EQ(line["input_can_stand_in"], false);
  EXPECT_LT(line["report"]["optimised_bytes"], line["report"]["reference_bytes"]);
  EXPECT_THAT(Disassemble(Served()),
              ::testing::AllOf(HasSubstr("Binding 32"), HasSubstr("Binding 16")));
  EXPECT_EQ(line["reflection"]["d3d"]["resources"][0]["binding"]["binding"], 32);
  Compile(pixel_, {"--to", "spirv", "-ftexture-binding-base", "7"});
  EXPECT_THAT(Disassemble(Served()), HasSubstr("Binding 7"));
}

TEST_F(ContainerTest, WhatCannotBeDoneIsRefusedWithItsCause) {
  EXPECT_THAT(Compile(Replaced(pixel_, "picture", "painted"))["error"],
              HasSubstr("/in: the Direct3D container has a wrong checksum"));
  EXPECT_THAT(Compile(pixel_, {"--clamp-fetch"})["error"], HasSubstr("--to spirv"));
}

// vkd3d reads on past what it does not know, or crashes. Neither may yield a shader.
TEST_F(ContainerTest, DamagedCodeNeverCostsAWorker) {
  const std::string code(d3d::Parse(pixel_)->code()->data);
  int refused = 0;
  ExpectProperty(100, [&] {
    std::string damaged = code;
    damaged[8 + Below(code.size() - 8)] ^= static_cast<char>(1 << Below(8));
    const nlohmann::json line =
        Compile(WithPart(pixel_, {"SHDR", damaged}), {"--to", "spirv", "--verify", "off"});
    refused += line.contains("error") ? 1 : 0;
  });
  EXPECT_GT(refused, 10);
  EXPECT_EQ(daemon_.Stats().worker_restarts(), 0) << daemon_.process().err();
}

TEST_F(ContainerTest, ACompressedPackHoldsContainersBesideSpirv) {
  const std::string pack = folder_ / "game.pack";
  ASSERT_EQ(daemon_
                .Run({"pack", ExampleContainerPath("ps"), ExamplePath("tone_map.frag"), "-o", pack,
                      "--compress"})
                .status,
            0);
  const auto reader = std::get<0>(pack::Reader::Open(pack));
  std::string buffer;
  EXPECT_EQ(reader->Read(reader->FindByName("textured.ps.dxbc").value(), buffer), pixel_);
}

}  // namespace
}  // namespace shadercache::testing
