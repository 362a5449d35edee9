#include "compiler/verifier/trials/comparison.h"

#include <cmath>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

using verifier::Comparison;
using verifier::Plan;
using verifier::Scalar;
using verifier::State;

Plan OneValue(Scalar scalar, verifier::Precision precision) {
  return {.regions = {{.name = "buffer",
                       .role = verifier::Role::kStorage,
                       .precision = precision,
                       .stride = 4,
                       .fields = {{.scalar = scalar}}}},
          .state_bytes = 4};
}

const Plan kRounded = OneValue(Scalar::kFloat, {.rounded = true});
const Plan kExact = OneValue(Scalar::kFloat, {});
const Plan kIntegers = OneValue(Scalar::kInt32, {.rounded = true});
const Plan kFloatBits = OneValue(Scalar::kInt32, {.rounded = true, .float_bits = true});

template <typename T>
State Holding(T value) {
  State state(sizeof(T), '\0');
  verifier::Write(state.data(), value);
  return state;
}

template <typename T>
Comparison Compared(const Plan& plan, T reference, T candidate) {
  return {plan, Holding(12345), Holding(reference), Holding(candidate)};
}

template <typename T>
bool Agree(const Plan& plan, T reference, T candidate) {
  return Compared(plan, reference, candidate).mismatches().empty();
}

TEST(ComparisonTest, OnlyRoundedFloatsHaveATolerance) {
  const float next = std::nextafter(1.F, 2.F);
  EXPECT_TRUE(Agree(kRounded, 1.F, 1.00001F));
  EXPECT_FALSE(Agree(kRounded, 1.F, 1.00002F));
  EXPECT_FALSE(Agree(kExact, 1.F, next));
  EXPECT_TRUE(Agree(kExact, 0.F, -0.F));
  EXPECT_FALSE(Agree(kIntegers, 1.F, next));
  EXPECT_TRUE(Agree(kFloatBits, 1.F, next));
  EXPECT_FALSE(Agree(kFloatBits, 1000, 1001));
  EXPECT_TRUE(Agree(kFloatBits, 0.F, -0.F));
  EXPECT_FALSE(Agree(kIntegers, 0.F, -0.F));
}

TEST(ComparisonTest, NanAndInfinityAreJudgedApart) {
  EXPECT_TRUE(Agree(kRounded, NAN, 0.F));
  EXPECT_FALSE(Agree(kRounded, INFINITY, 1.F));
  EXPECT_FALSE(Agree(kRounded, INFINITY, -INFINITY));
  EXPECT_FALSE(Agree(kRounded, 1.F, NAN));
  EXPECT_FALSE(Agree(kRounded, 1.F, INFINITY));
}

TEST(ComparisonTest, AgreementOnNothingIsNoEvidence) {
  EXPECT_EQ(Compared(kRounded, 2.F, 2.F).evidence(), 1);
  EXPECT_EQ(Compared(kRounded, NAN, NAN).evidence(), 0);
  EXPECT_EQ(Compared(kIntegers, 12345, 12345).evidence(), 0);
}

TEST(ComparisonTest, SaysWhereAndWhat) {
  EXPECT_EQ(Compared(kIntegers, 16, 10).Describe(),
            "buffer, byte 0: the reference gives 16 and the candidate gives 10");
}

TEST(ComparisonTest, AnotherRunExcusesOnlyWhatItExplains) {
  const auto survives = [](float candidate, auto excuse, float other) {
    Comparison comparison = Compared(kRounded, 1.F, candidate);
    std::invoke(excuse, comparison, Holding(other));
    return !comparison.mismatches().empty();
  };
  EXPECT_TRUE(survives(2, &Comparison::ExcuseRaces, 1));
  EXPECT_FALSE(survives(2, &Comparison::ExcuseRaces, 5));
  EXPECT_TRUE(survives(2, &Comparison::ExcuseFlukes, 3));
  EXPECT_FALSE(survives(2, &Comparison::ExcuseFlukes, 1));
  EXPECT_TRUE(survives(2, &Comparison::ExcuseUndefined, 1));
  EXPECT_FALSE(survives(2, &Comparison::ExcuseUndefined, 1.1F));
  EXPECT_TRUE(survives(2, &Comparison::ExcuseRounding, 1.1F));
  EXPECT_TRUE(survives(1.001F, &Comparison::ExcuseRounding, 1.0001F));
  EXPECT_TRUE(survives(NAN, &Comparison::ExcuseRounding, 1.0001F));
}

TEST(ComparisonTest, OnlyALargeErrorThatRoundingExplainsIsAJump) {
  for (const float candidate : {1.001F, 2.F}) {
    Comparison comparison = Compared(kRounded, 1.F, candidate);
    comparison.ExcuseRounding(Holding(candidate));
    EXPECT_TRUE(comparison.mismatches().empty());
    EXPECT_EQ(comparison.jumped(), candidate == 2);
  }
}

}  // namespace
}  // namespace shadercache::testing
