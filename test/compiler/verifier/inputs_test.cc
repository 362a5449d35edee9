// Whether the made-up inputs reach what is hard to reach.

#include "test/support/device_test.h"

namespace shadercache::testing {
namespace {

using InputsTest = DeviceTest;

TEST_F(InputsTest, FindsFaultsThatFewValuesShow) {
  const std::string copy = Kernel("dst[id] = src[id];");
  ExpectOutcome(Compare(copy, Kernel("dst[id] = src[id] == 0x80000000u ? 0u : src[id];")),
                v1::OUTCOME_DIFFERENT);
  ExpectOutcome(Compare(Kernel("dst[id] = src[id] == 918273u ? 1u : 2u;"), Kernel("dst[id] = 2u;")),
                v1::OUTCOME_DIFFERENT);
}

TEST_F(InputsTest, ReachesCodeBehindGuards) {
  for (const std::string guard :
       {"kFlag", "kCount != 4u", "mode == 5u && version == 77u && level == 123u", "id >= 4096u",
        "gl_WorkGroupID.y >= 8u"}) {
    SCOPED_TRACE(guard);
    ExpectTellsApart("comp", R"(
      layout(local_size_x = 64) in;
      layout(constant_id = 0) const bool kFlag = false;
      layout(constant_id = 1) const uint kCount = 4u;
      layout(push_constant) uniform Push { uint mode, version, level; };
      layout(binding = 0) buffer Data { uint data[]; };
      void main() {
        uint id = gl_GlobalInvocationID.x;
        data[id] += 1u;
        if ()" + guard + ") data[id] /= 48000u; }",
                     {{"48000u", "49000u"}});
  }
  ExpectTellsApart(
      "frag", "layout(location = 0) out float y; void main() { y = gl_FragCoord.x > 700 ? 1 : 2; }",
      {{"? 1", "? 3"}});
}

TEST_F(InputsTest, ReachesLateIterationsOfALoop) {
  const std::string source =
      "uint sum = 0u; for (uint i = 0u; i < src[id]; ++i) { if (i >= 1500u) sum += 7u; } dst[id] = "
      "sum;";
  ExpectOutcome(Compare(Kernel(source), Kernel(Replaced(source, "7u", "9u"))),
                v1::OUTCOME_DIFFERENT);
}

TEST_F(InputsTest, DataHasHighBitsEvenWhereABufferBoundsTheLoop) {
  ExpectTellsApart("comp", R"(
    layout(local_size_x = 64) in;
    struct Range { uint first, count; };
    layout(binding = 0) readonly buffer Ranges { Range ranges[]; };
    layout(binding = 1) readonly buffer Words { uint words[]; };
    layout(binding = 2) buffer Sums { uint sums[]; };
    void main() {
      Range range = ranges[gl_GlobalInvocationID.x];
      uint sum = 0;
      for (uint i = 0; i < range.count; ++i) sum += bitfieldExtract(words[range.first + i], 20, 3);
      sums[gl_GlobalInvocationID.x] = sum;
    })",
                   {{"20, 3", "21, 3"}});
}

TEST_F(InputsTest, SpecializationConstantsTakeTheirLabelsAndOtherSizes) {
  ExpectTellsApart("comp", R"(
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int kMode = 0;
    layout(constant_id = 2) const bool kA = false;
    layout(constant_id = 3) const bool kB = false;
    layout(binding = 0) buffer Data { uint data[]; };
    shared uint words[gl_WorkGroupSize.x];
    void main() {
      words[gl_LocalInvocationIndex] = data[gl_GlobalInvocationID.x];
      barrier();
      uint sum = 1;
      for (uint i = 0; i < gl_LocalInvocationIndex; ++i) sum += words[i];
      switch (kMode) { case 7: sum *= 3; break; case 40: sum *= 5; break; }
      if (kB && !kA) sum ^= 9;
      data[gl_GlobalInvocationID.x] = sum;
    })",
                   {{"sum += words", "sum = 1 + words"}, {"*= 5", "*= 6"}, {"^= 9", "^= 8"}});
}

}  // namespace
}  // namespace shadercache::testing
