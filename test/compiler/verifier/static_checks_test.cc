#include "compiler/verifier/promises/static_checks.h"

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

std::string Lost(const std::string& reference, const std::string& candidate) {
  const spirv::Module before = ModuleOf(reference);
  const spirv::Module after = ModuleOf(candidate);
  return verifier::FindLostPromise(spirv::Index(before), spirv::Index(after)).value_or("nothing");
}

std::string LostInCase(const std::string& name) {
  return Lost(ReadFile(CasePath(name)), ReadFile(CasePath(name, "wrong")));
}

TEST(StaticChecksTest, CatchesWhatRealOptimisersLose) {
  EXPECT_EQ(LostInCase("unroll-drops-nonuniform"),
            "NonUniform is gone from an access to binding 0:0");
  EXPECT_THAT(LostInCase("helper-volatile"), HasSubstr("Volatile access"));
}

TEST(StaticChecksTest, NoticesEachPromiseGoingAndNoneComing) {
  const std::string source = R"(
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D textures[4];
    layout(binding = 1) volatile buffer Flags { float flag; };
    layout(location = 0) in vec4 p;
    layout(location = 0) precise out float exact;
    layout(location = 1) invariant out vec4 steady;
    vec4 Tap(sampler2D image) { return textureLod(image, p.xy, 0); }
    void main() {
      exact = p.x * p.y + p.z;
      steady = Tap(textures[nonuniformEXT(int(p.w))]) * flag;
    })";
  const std::string keeping = Glsl("vert", source);
  EXPECT_EQ(Lost(keeping, keeping), "nothing");
  for (const auto& [word, name] :
       {std::pair("nonuniformEXT", "NonUniform"), std::pair("volatile", "gone from binding 0:1"),
        std::pair("precise", "NoContraction"), std::pair("invariant", "Invariant")}) {
    const std::string lacking = Glsl("vert", Replaced(source, word, ""));
    EXPECT_THAT(Lost(keeping, lacking), HasSubstr(name));
    EXPECT_EQ(Lost(lacking, keeping), "nothing");
  }
}

constexpr char kMixed[] = R"(
  #extension GL_EXT_nonuniform_qualifier : require
  layout(local_size_x = 4) in;
  layout(binding = 0) uniform sampler2D textures[16];
  layout(binding = 1) buffer Data { volatile uint flag; coherent uint sum; uint plain; vec4 colour; };
  layout(binding = 2) uniform Settings { int fixed_slot; float a, b, c, d; };
  void Extra(bool wanted) {
    if (!wanted) return;
    precise float exact = a * d + c;
    colour += textureLod(textures[nonuniformEXT(gl_WorkGroupID.x)], vec2(exact), flag);
    barrier();
  }
  void main() {
    precise float first = a * b + c;
    precise float second = d * d + b;
    colour = textureLod(textures[nonuniformEXT(gl_LocalInvocationIndex)], vec2(first), 0) +
             textureLod(textures[nonuniformEXT(gl_GlobalInvocationID.x)], vec2(second), 0) +
             textureLod(textures[fixed_slot], vec2(0), 0);
    memoryBarrierBuffer();
    barrier();
    sum = flag + flag + plain + plain;
    Extra(false);
  })";

TEST(StaticChecksTest, NoticesOnePromiseAmongManyGoing) {
  const std::tuple<const char*, const char*, const char*> faults[] = {
      {"nonuniformEXT(gl_Global", "(gl_Global", "NonUniform"},
      {"precise float second", "float second", "NoContraction"},
      {"volatile uint flag; coherent uint sum; uint plain",
       "uint flag; coherent uint sum; volatile uint plain", "member 0"},
      {"coherent ", "", "Coherent is gone from binding 0:1, member 1"},
      {"flag + flag", "2 * flag", "a Volatile access"},
      {"memoryBarrierBuffer();", "", "a memory barrier"}};
  const std::string source = Replaced(kMixed, "Extra(false);", "");
  for (const auto& [from, to, loss] : faults) {
    EXPECT_THAT(Lost(Glsl("comp", source), Glsl("comp", Replaced(source, from, to))),
                HasSubstr(loss));
  }
}

TEST(StaticChecksTest, DeadCodeAndPlainMembersOweNothing) {
  EXPECT_EQ(Lost(Glsl("comp", kMixed), Glsl("comp", Replaced(kMixed, "Extra(false);", ""))),
            "nothing");
  EXPECT_EQ(
      Lost(Glsl("comp", kMixed), Glsl("comp", Replaced(kMixed, "plain + plain", "2 * plain"))),
      "nothing");
}

}  // namespace
}  // namespace shadercache::testing
