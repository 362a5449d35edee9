// Shaders that real optimisers break must come back valid and right, whichever toolchain is used.

#include "compiler/verifier/verifier.h"
#include "test/support/checks.h"
#include "test/support/hidden_cases.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

// By running it, and so without the prover's word.
void ExpectRight(const std::string& name, const std::string& code) {
  if (kHiddenCases.contains(name)) {
    EXPECT_EQ(ResultOnHiddenInput(name, code), kHiddenCases.at(name));
    EXPECT_NE(ResultOnHiddenInput(name, ReadFile(CasePath(name, "wrong"))), kHiddenCases.at(name));
  } else if (const std::string original = ReadFile(CasePath(name)); code != original) {
    const v1::Check check =
        Verifier::Create({})
            .value()
            ->Compare(*MakeLibraryToolchain(), ModuleOf(original), ModuleOf(code))
            .value();
    EXPECT_EQ(check.outcome(), v1::OUTCOME_VERIFIED) << check.reason();
  }
}

class MiscompileTest : public ::testing::TestWithParam<std::tuple<const char*, const char*>> {};

INSTANTIATE_TEST_SUITE_P(
    , MiscompileTest,
    ::testing::Combine(::testing::Values("linked", "programs"),
                       ::testing::Values("ssa-lost-update", "negate-udiv", "bitcast-i16",
                                         "select-scalar-cond", "null-matrix-crash",
                                         "slow-many-loops", "double-negate-divide",
                                         "helper-volatile", "hidden-negate-packed-flags",
                                         "hidden-scan-matching-keys", "hidden-scan-thin-shell")),
    [](const auto& info) {
      std::string name = std::get<0>(info.param) + std::string("_") + std::get<1>(info.param);
      std::ranges::replace(name, '-', '_');
      return name;
    });

TEST_P(MiscompileTest, ComesBackValidAndRightWithOrWithoutADevice) {
  const auto [toolchain, name] = GetParam();
  if (name == std::string("helper-volatile") && !NewerTools())
    GTEST_SKIP() << "needs the newer lavapipe";
  Words flags = {"--time-limit", name == std::string("slow-many-loops") ? "1" : "600"};
  std::string validator = "spirv-val";
  if (toolchain == std::string("programs")) {
    if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
    flags.insert(flags.end(), {"--toolchain", *NewerTools()});
    validator = *NewerTools() / validator;
  }
  const auto with = [&](Words more) {
    more.insert(more.end(), flags.begin(), flags.end());
    return more;
  };
  const Daemon daemon(with({"--validation-layer"}));
  const TempDir folder;
  const std::string out = folder / "out.spv";
  const nlohmann::json line = daemon.Run({"compile", CasePath(name), "-o", out, "--json"}).Line();
  EXPECT_THAT(line["verdict"], ::testing::AnyOf("verified", "fallback")) << line;
  EXPECT_EQ(line.contains("reason"), line["verdict"] == "fallback");
  EXPECT_EQ(Execute({validator, "--target-env", "vulkan1.3", out}).status, 0);
  if (line["verdict"] == "fallback" && name != std::string("slow-many-loops")) {
    const std::string about = ReadFile(fs::path(CasePath(name)).replace_filename("about.txt"));
    EXPECT_THAT(about, HasSubstr(line.value("culprit", "unknown")));
    EXPECT_LT(fs::file_size(out), fs::file_size(CasePath(name)));
  }
  ExpectRight(name, ReadFile(out));

  const Daemon without_device(with({"--device", "none"}));
  const std::string other = folder / "other.spv";
  EXPECT_EQ(without_device.Json({"compile", CasePath(name), "-o", other})["verdict"],
            line["verdict"]);
  if (ReadFile(other) != ReadFile(out)) ExpectRight(name, ReadFile(other));
  // A software driver takes minutes over that one.
  if (name != std::string("slow-many-loops")) daemon.AwaitChecks();
  EXPECT_EQ(daemon.Stats().failed_audits(), 0);
  EXPECT_FALSE(daemon.Stats().smoke_tests().contains("failed"));
  EXPECT_EQ(daemon.Stats().validation_messages(), 0) << daemon.process().err();
  EXPECT_EQ(daemon.Stats().worker_restarts(), 0) << daemon.process().err();
}

TEST(WrongModulesTest, AreNeverProvedAndAreCalledDifferentWhereARunShowsIt) {
  const Daemon daemon;
  int count = 0;
  for (const fs::path& path : ModulesIn(SOURCE_DIR "/test/cases")) {
    if (path.stem() != "wrong") continue;
    ++count;
    const Exit exit = daemon.Run({"verify", path.parent_path() / "original.spv", path});
    // A fault that no made-up input reaches, or that lies in no value, leaves only the failed
    // proof.
    const std::string name = path.parent_path().filename();
    if (kHiddenCases.contains(name) || name == "unroll-drops-nonuniform" ||
        name == "helper-volatile") {
      EXPECT_THAT(exit.status, ::testing::AnyOf(1, 3)) << path << exit.out;
    } else {
      EXPECT_EQ(exit.status, 1) << path << exit.out;
    }
  }
  EXPECT_GE(count, 8);
}

TEST(BoxBlurTest, IsToldApartByItsPixelsAndLegalized) {
  if (!Corpus()) GTEST_SKIP() << "needs SHADERCACHE_CORPUS";
  const fs::path blur = *Corpus() / "../cases/box-blur";
  const Daemon daemon({"--validation-layer"});
  const Exit wrong =
      daemon.Run({"verify", blur / "original.spv", blur / "wrong.spv", "--ignore-interface"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, HasSubstr("at pixel ("));

  const TempDir folder;
  const nlohmann::json line =
      daemon.Run({"compile", blur / "unlegalized.spv", "-o", folder / "out.spv", "--json"}).Line();
  EXPECT_EQ(line["verdict"], "verified");
  EXPECT_EQ(line["legalized"], true);
  EXPECT_EQ(daemon.Run({"verify", blur / "original.spv", folder / "out.spv"}).status, 0);
  if (NewerTools()) {
    EXPECT_EQ(
        Execute({*NewerTools() / "spirv-val", "--target-env", "vulkan1.0", folder / "out.spv"})
            .status,
        0);
  }
  EXPECT_EQ(daemon.Stats().validation_messages(), 0) << daemon.process().err();
}

}  // namespace
}  // namespace shadercache::testing
