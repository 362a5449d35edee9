// Made-up inputs must never hang a device or reach outside its memory.

#include <absl/strings/str_cat.h>

#include "test/support/device_test.h"

namespace shadercache::testing {
namespace {

using SafetyTest = DeviceTest;

// Nested control flow over `x`, whose loops often never end.
std::string AnyStatement(int depth, bool in_loop) {
  const std::string test =
      absl::StrCat("(x + src[id + ", Below(4), "]) % ", Below(5) + 2, "u == 0u");
  const auto body = [&](bool loop) {
    return "{" + AnyStatement(depth - 1, loop) + AnyStatement(depth - 1, loop) + "}";
  };
  switch (Below(depth == 0 ? 3 : 9)) {
    case 0:
      return absl::StrCat("x = x * 3u + ", Below(7), "u;");
    case 1:
      return in_loop ? "if (" + test + ") break;" : "x ^= src[id];";
    case 2:
      return in_loop ? "if (" + test + ") continue;" : "x += 1u;";
    case 3:
      return "if (" + test + ")" + body(in_loop) + "else" + body(in_loop);
    case 4:
      return "while (x != src[id])" + body(true);
    case 5:
      return "do" + body(true) + "while (" + test + ");";
    case 6:
      return "for (;;) {" + body(true) +
             "switch (x % 3u) { case 0u: x += 5u; continue; default: break; } break; }";
    case 7:
      return "for (;;) {" + body(true) + "if (" + test + ") { dst[id] = x; return; } }";
    default:
      return "for (uint i = 0u; i < src[id]; ++i)" + body(true);
  }
}

TEST_F(SafetyTest, AnyNestOfLoopsEndsAndRaisesNoFalseAlarm) {
  ExpectProperty(20, [&] {
    const std::string statements =
        "uint x = id;" + AnyStatement(2, false) + AnyStatement(2, false) + "dst[id] = x;";
    RC_LOG() << statements;
    const v1::Check check = Compare(Kernel(statements), Kernel("uint unused = 1u;" + statements));
    RC_LOG() << check.reason();
    RC_ASSERT(check.outcome() == v1::OUTCOME_VERIFIED ||
              check.outcome() == v1::OUTCOME_INCONCLUSIVE);
  });
}

TEST_F(SafetyTest, ALoopThatNeverEndsIsInconclusive) {
  const std::string endless =
      Kernel("uint x = src[id] | 1u; while (x != 0u) x += 2u; dst[id] = x;");
  const v1::Check check = Compare(endless, Optimised(endless));
  ExpectOutcome(check, v1::OUTCOME_INCONCLUSIVE, "budget");
  EXPECT_GT(check.dropped_trials(), 0);
}

TEST_F(SafetyTest, ALoopWithNoWayOutIsNeverRun) {
  const std::string endless = Kernel("for (;;) dst[id] += 1u;");
  ExpectOutcome(Compare(endless, endless), v1::OUTCOME_UNSUPPORTED, "no way out");
  ExpectOutcome(Compare(Kernel("dst[id] += 1u;"), endless), v1::OUTCOME_UNSUPPORTED, "no way out");
}

TEST_F(SafetyTest, ACandidateThatKeepsLoopingIsDifferent) {
  const std::string source =
      "uint x = 0u; for (uint i = 0u; i != 8u; i += 2u) x += src[i]; dst[id] = x;";
  ExpectOutcome(Compare(Kernel(source), Kernel(Replaced(source, "!= 8u", "!= 7u"))),
                v1::OUTCOME_DIFFERENT, "keeps looping");
}

TEST_F(SafetyTest, LongLoopsGetALargerBudget) {
  const std::string source =
      "uint x = src[id]; for (uint i = 0u; i < 5000u; ++i) x = x * 3u + i; dst[id] = x;";
  ExpectOutcome(Compare(Kernel(source), Optimised(Kernel(source))), v1::OUTCOME_VERIFIED);
  ExpectOutcome(Compare(Kernel(source), Kernel(Replaced(source, "5000u", "4999u"))),
                v1::OUTCOME_DIFFERENT);
}

TEST_F(SafetyTest, ASpentLoopStrandsNobodyAtABarrier) {
  const std::string shader = Kernel(R"(
    uint x = 0u;
    for (uint round = 0u; round < src[0]; ++round) {
      for (uint i = 0u; i < src[id + 1u]; ++i) x += i;
      barrier();
    }
    barrier();
    dst[id] = x;)");
  const v1::Check check = Compare(shader, Optimised(shader));
  ExpectOutcome(check, v1::OUTCOME_VERIFIED);
  EXPECT_GT(check.dropped_trials(), 0);
}

TEST_F(SafetyTest, WildIndicesStayInBounds) {
  ExpectTellsApart("comp", R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { int words[]; };
    layout(push_constant) uniform Push { int table[5]; };
    void main() {
      int i = words[gl_GlobalInvocationID.x];
      int own[3] = int[](1, 2, 3);
      own[i >> 2] = table[i];
      words[gl_GlobalInvocationID.x] = own[i] + ivec4(4, 5, 6, 7)[i] + int(mat2(i)[i].x);
    })",
                   {{"table[i]", "table[i + 1]"}});
}

TEST_F(SafetyTest, WildAddressesStayInTheHeap) {
  ExpectTellsApart("comp", R"(
    #extension GL_EXT_buffer_reference : require
    layout(local_size_x = 64) in;
    layout(buffer_reference) buffer Node;
    layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; vec4 value; uint extra[]; };
    layout(binding = 0) buffer Data { Node head; uvec4 sums[]; };
    void main() {
      uint id = gl_GlobalInvocationID.x;
      sums[id] = floatBitsToUint(head.next.next.value) + head.extra[sums[id].x];
    })",
                   {{"next.next", "next"}, {"].x]", "].y]"}});
}

}  // namespace
}  // namespace shadercache::testing
