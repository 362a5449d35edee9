#pragma once

#include "compiler/verifier/plan/plan.h"
#include "compiler/verifier/trials/state.h"

namespace shadercache::verifier {

/// The first trials each try one kind of value throughout. Later ones mix them.
inline constexpr uint32_t kThemedTrials = 14;
/// Those of them that find the most: small values, random words, and boundaries.
inline constexpr std::array<uint32_t, 3> kTellingTrials = {0, 2, 3};
/// The two whose coordinates run through a texture's levels, and magnify it.
inline constexpr std::array<uint32_t, 2> kSamplingTrials = {0, 12};
/// Those whose integers fill their words.
inline constexpr std::array<uint32_t, 4> kWildTrials = {2, 3, 6, 7};

/// Makes up the state for trial `number`. The same arguments give the same bytes.
/// `heap_address` is where the device sees the plan's heap.
State MakeState(const Plan& plan, uint64_t seed, uint32_t number, uint64_t heap_address);

/// `state` with the words that steer loops and pick elements small, and the rest as they are.
State WithTameSteering(const Plan& plan, State state, uint64_t seed);

/// `state` with every integer in the upper half of what is below `bound`, so that a loop which
/// counts up to one comes near its budget and still ends.
State WithLongLoops(const Plan& plan, State state, uint64_t seed, uint32_t bound);

/// `data` with the uniform buffers and push constants of `source`.
State WithUniformsOf(const Plan& plan, const State& source, State data);

/// Where the trial's invocations lie: mostly at 0, and sometimes at one of the module's constants,
/// which it may compare a pixel's position or an invocation's id with.
std::array<uint32_t, 2> ChooseOrigin(const Plan& plan, uint64_t seed, uint32_t number);

}  // namespace shadercache::verifier
