#include "compiler/verifier/static_checks.h"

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
       {std::pair("nonuniformEXT", "NonUniform"), std::pair("volatile", "Volatile"),
        std::pair("precise", "NoContraction"), std::pair("invariant", "Invariant")}) {
    const std::string lacking = Glsl("vert", Replaced(source, word, ""));
    EXPECT_THAT(Lost(keeping, lacking), HasSubstr(name));
    EXPECT_EQ(Lost(lacking, keeping), "nothing");
  }
}

}  // namespace
}  // namespace shadercache::testing
