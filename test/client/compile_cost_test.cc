#include "client/cli/compile_cost.h"

#include "test/support/checks.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

std::string Calling(const std::string& statements) {
  return Glsl("comp", R"(
    layout(binding = 0) buffer B { uint o; };
    void Step() { o = (o * 3u + 1u) / 7u; o = (o * 5u + 2u) / 9u; }
    void Steps() { Step(); Step(); Step(); Step(); }
    void main() { )" + statements +
                          "}");
}

TEST(CompileCostTest, CountsInlinedCodeAndNotBytes) {
  const uint64_t once = EstimateCompileCost(Calling("Steps();"));
  EXPECT_GT(EstimateCompileCost(Calling("Steps(); Steps(); Steps(); Steps();")), 3 * once);
  EXPECT_LT(EstimateCompileCost(PaddedShader(1, 100'000)), once);
}

TEST(CompileCostTest, TakesAnyBytes) {
  EXPECT_EQ(EstimateCompileCost("void main() {}"), 14);
  const std::string module = Calling("Steps();");
  for (size_t size = 4; size < module.size(); ++size)
    ASSERT_LE(EstimateCompileCost(module.substr(0, size)), EstimateCompileCost(module)) << size;
}

}  // namespace
}  // namespace shadercache::testing
