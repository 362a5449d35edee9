// A .pair file says why it is wrong or equal, and names its stage or `spvasm`. Of its other lines,
// one that starts with `-` is the reference's alone, and one with `+` the candidate's.

#include <absl/strings/str_split.h>

#include "compiler/prover/prover.h"
#include "compiler/toolchain/toolchain.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using prover::Outcome;

struct Pair {
  std::string name;
  spirv::Module reference;
  spirv::Module candidate;
};

spirv::Module SideOf(const std::string& text, char own, char other) {
  constexpr absl::string_view kStage = "// stage: ";
  std::string stage;
  std::string source;
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (const std::string& line : lines) {
    if (line.starts_with(std::string(kStage))) {
      stage = line.substr(kStage.size());
    } else if (!stage.empty() && !line.starts_with(other)) {
      source += line.substr(line.starts_with(own) ? 1 : 0) + "\n";
    }
  }
  spirv::Module module =
      ModuleOf(stage == "spvasm" ? Assemble(source) : Glsl(stage, source, spirv::Version(1, 5)));
  if (stage == "spvasm") module.version = spirv::Version(1, 6);
  return module;
}

// `kind` is "wrong" or "equal".
std::vector<Pair> Pairs(const std::string& kind) {
  const fs::path tests = SOURCE_DIR "/test";
  std::vector<Pair> pairs;
  for (const fs::path& file :
       fs::directory_iterator(tests / "compiler/prover" / (kind + "_pairs"))) {
    const std::string text = ReadFile(file);
    pairs.push_back({file.stem(), SideOf(text, '-', '+'), SideOf(text, '+', '-')});
  }
  for (const fs::path& folder : fs::directory_iterator(tests / "cases/proof" / kind)) {
    pairs.push_back({folder.filename(), ModuleOf(ReadFile(folder / "reference.spv")),
                     ModuleOf(ReadFile(folder / "candidate.spv"))});
  }
  return pairs;
}

TEST(ProverPairsTest, NoWrongPairIsProved) {
  const auto toolchain = MakeLibraryToolchain();
  const std::vector<Pair> pairs = Pairs("wrong");
  EXPECT_GT(pairs.size(), 170);
  for (const auto& [name, reference, candidate] : pairs) {
    SCOPED_TRACE(name);
    const prover::Result result = prover::Prove(reference, candidate);
    EXPECT_EQ(result.outcome, Outcome::kNotProved) << result.reason;
    EXPECT_NE(result.reason, "");
    // So it is the difference that is refused, and not something that both have.
    for (const spirv::Module& module : {reference, candidate}) {
      EXPECT_THAT(toolchain->Validate(Serialize(module), {TargetEnv::kVulkan13}), IsOk());
      EXPECT_EQ(prover::Prove(module, module).reason, "");
    }
  }
}

TEST(ProverPairsTest, EveryEqualPairIsProved) {
  const std::vector<Pair> pairs = Pairs("equal");
  EXPECT_GT(pairs.size(), 15);
  for (const auto& [name, reference, candidate] : pairs) {
    const prover::Result result = prover::Prove(reference, candidate);
    EXPECT_EQ(result.outcome, Outcome::kProved) << name << ": " << result.reason;
  }
}

TEST(ProverPairsTest, AFailureNamesTheInstructionsThatDiffer) {
  const prover::Result result = prover::Prove(ModuleOf(Kernel("dst[id] = src[id] / 3u;")),
                                              ModuleOf(Kernel("dst[id] = src[id] % 3u;")));
  EXPECT_THAT(result.reason, ::testing::MatchesRegex("the candidate's OpUMod at %[0-9]+ is not "
                                                     "shown to equal the reference's OpUDiv at "
                                                     "%[0-9]+"));
}

TEST(ProverPairsTest, AnUnknownInstructionIsNamed) {
  spirv::Module module = ModuleOf(NumberedShader(1));
  std::vector<spirv::Instruction>& body = module.functions.front().blocks.front().body;
  body.insert(body.end() - 1, {.op = static_cast<spv::Op>(4444)});
  const prover::Result result = prover::Prove(module, module);
  EXPECT_EQ(result.outcome, Outcome::kUnsupported);
  EXPECT_EQ(result.reason, "the prover does not know opcode 4444");
}

}  // namespace
}  // namespace shadercache::testing
