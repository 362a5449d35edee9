#include "compiler/passes/drop_overwritten_outputs.h"

#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::DropOverwrittenOutputs;

spirv::Module Emitting(const std::string& statements) {
  return ModuleOf(Glsl("geom", R"(
    layout(points) in;
    layout(line_strip, max_vertices = 64) out;
    layout(binding = 0) uniform sampler2D image;
    layout(location = 0) out vec4 colour;
    #define TAP textureLod(image, vec2(gl_PrimitiveIDIn), 0)
    void Double() { colour *= 2; }
    void main() { uint x = gl_PrimitiveIDIn; colour = vec4(0); EmitVertex();)" +
                                   statements + "EmitVertex(); }"));
}

int Stores(const spirv::Module& module) {
  int count = 0;
  ForEachInBlocks(
      module, [&](const spirv::Instruction& each) { count += each.op == spv::OpStore ? 1 : 0; });
  return count;
}

TEST(DropOverwrittenOutputsTest, DropsOnlyWhatNothingCanHaveRead) {
  const std::pair<const char*, int> dropped[] = {
      {"colour = TAP; colour = vec4(1);", 1},
      {"colour.x = TAP.x; x = 2; colour = vec4(x);", 1},
      {"colour = TAP; colour.x = 1;", 0},
      {"colour = TAP; colour = colour.wzyx;", 0},
      {"colour = TAP; EmitVertex(); colour = vec4(1);", 0},
      {"colour = TAP; Double(); colour = vec4(1);", 0},
      {"colour = TAP; if (x == 0) colour = vec4(1);", 0},
      {"colour = vec4(2); colour = vec4(1);", 0}};
  for (const auto& [statements, count] : dropped) {
    spirv::Module module = Emitting(statements);
    EXPECT_EQ(DropOverwrittenOutputs(module), count > 0) << statements;
    EXPECT_EQ(Stores(Emitting(statements)) - Stores(module), count) << statements;
  }
}

using DropOverwrittenOutputsDeviceTest = DeviceTest;

TEST_F(DropOverwrittenOutputsDeviceTest, AnyNestingStaysTheSame) {
  const char* const leaves[] = {"colour = TAP * x;", "colour = vec4(++x);", "colour.y = x;",
                                "x += uint(colour.y > 1);", "Double();"};
  ExpectProperty(10, [&] {
    const auto leaf = [&] {
      std::string run = leaves[0];
      for (int i = 0; i < 3; ++i) run += leaves[Below(std::size(leaves))];
      return run;
    };
    const spirv::Module before = Emitting(NestedStatements(2, leaf));
    spirv::Module after = before;
    RC_PRE(DropOverwrittenOutputs(after));
    RC_ASSERT(Complaint(after) == "");
    RC_ASSERT(Compare(Serialize(before), Serialize(after)).outcome() == v1::OUTCOME_VERIFIED);
  });
}

}  // namespace
}  // namespace shadercache::testing
