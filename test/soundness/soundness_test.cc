#include <set>

#include "compiler/pipeline/run_passes.h"
#include "compiler/verifier/instrument/perturb_arithmetic.h"
#include "test/soundness/generator.h"
#include "test/soundness/mutations.h"
#include "test/soundness/pairs.h"
#include "test/support/checks.h"
#include "test/support/shader_runner.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using ::testing::Optional;

TEST(SoundnessTest, NoRunContradictsAProof) {
  PairMaker maker(prover::Prove);
  int different = 0;
  int proved_and_run = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    maker.ForEachPair(seed, [&](const Pair& pair) {
      EXPECT_FALSE(pair.wrongly_proved()) << pair.description << ": " << *pair.runs.difference;
      different += pair.runs.difference ? 1 : 0;
      proved_and_run += pair.proved() && pair.runs.compared > 0 ? 1 : 0;
    });
  }
  // Neither a prover that proves nothing nor mutants that change nothing may pass.
  EXPECT_GT(different, 1000);
  EXPECT_GT(proved_and_run, 1000);
}

TEST(SoundnessTest, AProverThatSaysYesToAllIsCaughtByEveryKindOfMutation) {
  PairMaker maker([](const auto&, const auto&) { return prover::Result(); });
  std::set<std::string> kinds;
  for (uint64_t seed = 0; seed < 48; ++seed) {
    maker.ForEachPair(seed, [&](const Pair& pair) {
      const std::string& text = pair.description;
      if (pair.origin == Pair::kMutation && pair.wrongly_proved())
        kinds.insert(text.substr(text.find('('), text.find(')') - text.find('(')));
    });
  }
  EXPECT_EQ(kinds.size(), 17);
}

std::optional<std::string> Difference(const std::string& reference, const std::string& candidate) {
  const auto module = [](const std::string& body) {
    return ModuleOf(Glsl("comp", R"(
      layout(constant_id = 0) const uint kNumber = 2u;
      layout(binding = 1) buffer One { uint u[8]; float f[4]; } one;
      layout(binding = 2) buffer Two { uint u[8]; } two;
      layout(binding = 3) volatile buffer Port { uint u; } port;
      shared uint tile;
      void main() { uint x = one.u[0], y; )" +
                                     body + "}"));
  };
  verifier::Random random(0);
  const Runs runs = RunBoth(module(reference), module(candidate), MakeInputs(random, 64));
  EXPECT_GT(runs.compared, 0);
  return runs.difference;
}

TEST(InterpreterTest, WhatIsUndefinedIsFreeInTheReferenceAndAFaultInTheCandidate) {
  const std::tuple<const char*, const char*, const char*> pairs[] = {
      {"one.u[1] = 5;", "if (x > 1) y = 5; one.u[1] = y;", "where it is undefined"},
      {"if (x != 0) one.u[1] = 9 / x;", "y = 9 / x; if (x != 0) one.u[1] = y;", "behaviour"},
      {"if (x < 8) one.u[1] = two.u[x];", "y = two.u[x]; if (x < 8) one.u[1] = y;", "behaviour"},
      {"", "while (x == 2) {}", "does not end"}};
  for (const auto& [defined, undefined, reason] : pairs) {
    EXPECT_THAT(Difference(defined, undefined), Optional(HasSubstr(reason)));
    EXPECT_EQ(Difference(undefined, defined), std::nullopt);
  }
}

TEST(InterpreterTest, SeesWhatOnePlainRunWouldNot) {
  const std::pair<const char*, const char*> pairs[] = {
      {"two.u[0] = 7; one.u[1] = one.u[0];", "two.u[0] = 7; one.u[1] = x;"},
      {"one.u[1] = y & 3;", "one.u[1] = 4;"},
      {"one.u[1] = kNumber;", "one.u[1] = 2;"},
      {"one.u[1] = port.u + port.u;", "one.u[1] = 2 * port.u;"},
      {"tile = x; barrier(); one.u[1] = tile;", "tile = x; barrier(); one.u[1] = x;"},
      {"atomicAdd(one.u[1], 1);", "one.u[1] += 1;"},
      {"one.f[1] = one.f[0] + 0.0;", "one.f[1] = one.f[0];"},
      {"one.u[1] = uint(!(one.f[0] < 1));", "one.u[1] = uint(one.f[0] >= 1);"}};
  for (const auto& [reference, candidate] : pairs)
    EXPECT_NE(Difference(reference, candidate), std::nullopt) << reference;
}

// Returns how many inputs could be compared.
int ExpectAgreement(Gpu& gpu, spirv::Module module, verifier::Random& random) {
  const spirv::Module original = module;
  spirv::Builder builder(module);
  verifier::ForbidContraction(spirv::Index(original), builder);
  ShaderRunner runner(gpu, module);
  const verifier::Rig::Program program = runner.Load(module);
  runner.trial().invocations = 1;
  Interpreter interpreter(original);
  int compared = 0;
  for (const Input& drawn : MakeInputs(random, 24)) {
    const Input input{.words = drawn.words};
    const Run run = interpreter.Execute(input, 2000);
    if (!run.binding() || run.met_special_float) continue;
    const auto for_each_word = [&](const auto& visit) {
      for (uint32_t binding = 0; binding < kBuffers; ++binding) {
        for (const auto words : runner.Regions<uint32_t>("binding 0:" + std::to_string(binding))) {
          for (uint32_t i = 0; i < kBufferWords; ++i) visit(words[i], binding * kBufferWords + i);
        }
      }
    };
    for_each_word([&](uint32_t& word, uint32_t at) { word = input.words[at]; });
    runner.Run(program);
    for_each_word([&](uint32_t word, uint32_t at) {
      EXPECT_TRUE(((word ^ run.observed[at].bits) & ~run.observed[at].undefined) == 0)
          << "word " << at << " is " << word << " and not " << run.observed[at].bits;
    });
    ++compared;
  }
  return compared;
}

TEST(InterpreterTest, AgreesWithTheDevice) {
  Gpu gpu(/*validation_layer=*/false);
  const std::unique_ptr<Toolchain> toolchain = MakeLibraryToolchain();
  const auto& recipe = toolchain->description().performance();
  verifier::Random random(0);
  int compared = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Program program = Generate(seed);
    // A draw has many invocations, which would race for the buffers.
    if (program.stage != "comp") continue;
    SCOPED_TRACE(program.source);
    spirv::Module module = ModuleOf(Glsl(program.stage, program.source));
    if (seed % 2 == 0)
      module = RunPasses(*toolchain, module, {recipe.begin(), recipe.end()}).value();
    // For the operations that only mutants have.
    if (seed % 3 == 0) module = Mutate(module, *toolchain, random).value().module;
    compared += ExpectAgreement(gpu, module, random);
  }
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace shadercache::testing
