#include "test/soundness/runs.h"

#include <bit>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace shadercache::testing {
namespace {

constexpr uint64_t kReferenceSteps = 10'000;
// So that only a hang runs out.
constexpr uint64_t kCandidateSteps = 100'000;

constexpr uint32_t kBoundaries[] = {0,   1,   31,         32,         255,        256,
                                    ~0U, ~1U, 0x7fffffff, 0x80000000, 0x80000001, 0x40000000};
constexpr float kPlainFloats[] = {0, 1, -1, 2, 0.5F, 3, 0.1F, -2.75F, 7.3F};
constexpr float kSpecialFloats[] = {-0.F, 0, NAN, INFINITY, -INFINITY, 3e38F, 1e-45F, 0x1p24F};

uint32_t MakeInteger(verifier::Random& random, uint32_t wildness) {
  if (random.Below(4) >= wildness) return random.Below(random.Below(2) == 0 ? 4 : 9);
  return random.Below(3) == 0 ? random.Bits() : random.Pick(kBoundaries);
}

std::optional<std::string> Difference(const Run& expected, const Run& actual) {
  if (actual.ending == Run::kUndefinedBehaviour) return "the candidate's behaviour is undefined";
  if (actual.ending == Run::kOutOfSteps) return "the candidate does not end";
  if (actual.ending != expected.ending) return "only one of them discards";
  if (actual.observed.size() != expected.observed.size())
    return "their atomic operations, volatile accesses or barriers differ";
  for (size_t i = 0; i < expected.observed.size(); ++i) {
    // The candidate's undefined words hold junk, which shows unless it cannot matter.
    if (((expected.observed[i].bits ^ actual.observed[i].bits) & ~expected.observed[i].undefined) !=
        0) {
      return absl::StrCat("observed word ", i, " is ", expected.observed[i].bits,
                          " in the reference and ", actual.observed[i].bits, " in the candidate",
                          actual.observed[i].undefined != 0 ? ", where it is undefined" : "");
    }
  }
  return std::nullopt;
}

std::string Describe(const Input& input) {
  return absl::StrCat("buffers ", absl::StrJoin(input.words, " "), "; specialization ",
                      absl::StrJoin(input.specialization, " "), input.aliased ? "; aliased" : "",
                      input.contended ? "; contended" : "");
}

}  // namespace

std::vector<Input> MakeInputs(verifier::Random& random, int count) {
  std::vector<Input> inputs(count);
  for (Input& input : inputs) {
    const uint32_t wildness = random.Below(4);
    for (size_t i = 0; i < input.words.size(); ++i) {
      // As the generator declares its buffers.
      const bool is_float = i % kBufferWords / 4 == 2;
      input.words[i] = !is_float ? MakeInteger(random, wildness)
                       : random.Below(4) < wildness
                           ? std::bit_cast<uint32_t>(random.Pick(kSpecialFloats))
                           : std::bit_cast<uint32_t>(random.Pick(kPlainFloats));
    }
    if (random.Below(4) != 0)
      input.specialization = {MakeInteger(random, wildness), random.Below(2)};
    input.aliased = random.Below(3) == 0;
    input.contended = random.Below(2) == 0;
    input.junk = random.Bits();
  }
  return inputs;
}

Runs RunBoth(const spirv::Module& reference, const spirv::Module& candidate,
             const std::vector<Input>& inputs) {
  Interpreter first(reference);
  Interpreter second(candidate);
  Runs runs;
  for (const Input& input : inputs) {
    const Run expected = first.Execute(input, kReferenceSteps);
    if (!expected.binding()) continue;
    ++runs.compared;
    if (const auto difference = Difference(expected, second.Execute(input, kCandidateSteps))) {
      runs.difference = absl::StrCat(*difference, ", with ", Describe(input));
      break;
    }
  }
  return runs;
}

}  // namespace shadercache::testing
