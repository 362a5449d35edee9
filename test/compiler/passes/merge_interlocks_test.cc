#include "compiler/passes/merge_interlocks.h"

#include <map>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/control_flow.h"
#include "test/support/checks.h"
#include "test/support/passes.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

// As DXC would have it: glslang allows no interlock in a branch or a helper, so each barrier in
// `source` becomes an access with an interlock around it.
spirv::Module Locking(const std::string& source) {
  spirv::Module module = ModuleOf(Glsl("frag", R"(
    #extension GL_ARB_fragment_shader_interlock : require
    layout(pixel_interlock_ordered) in;
    layout(binding = 0) buffer B { uint x; };
    #define ACCESS memoryBarrier()
  )" + source));
  spirv::Builder builder(module);
  RewriteInstructions(builder, [](const spirv::Instruction& each, spirv::Emitter& emitter) {
    if (each.op != spv::OpMemoryBarrier) return false;
    emitter.Do(spv::OpBeginInvocationInterlockEXT);
    emitter.Add(each);
    emitter.Do(spv::OpEndInvocationInterlockEXT);
    return true;
  });
  return module;
}

// Follows every path, and fails unless each is: begin, any accesses, end.
class PathCheck {
 public:
  enum State { kBefore, kInside, kAfter };

  explicit PathCheck(const spirv::Module& module) : index_(module) {
    const std::set<State> ends = Run(index_.entry_points()[0].function, kBefore);
    is_right_ &= ends == std::set{kAfter};
  }
  bool is_right() const { return is_right_; }

 private:
  std::set<State> Run(spirv::Id id, State start) {
    const spirv::Function& function = *index_.FindFunction(id);
    const spirv::ControlFlow flow(index_, function);
    std::set<State> ends;
    std::vector<std::pair<spirv::Id, State>> open = {{function.blocks[0].label, start}};
    std::set<std::pair<spirv::Id, State>> seen;
    while (!open.empty()) {
      auto [label, state] = open.back();
      open.pop_back();
      if (!seen.emplace(label, state).second) continue;
      for (const spirv::Instruction& each : flow.Find(label)->body) {
        if (each.op == spv::OpReturn) ends.insert(state);
        state = After(each, state);
      }
      for (const spirv::Id next : flow.Successors(label)) open.emplace_back(next, state);
    }
    return ends;
  }

  State After(const spirv::Instruction& each, State state) {
    if (each.op == spv::OpMemoryBarrier) is_right_ &= state == kInside;
    if (each.op == spv::OpBeginInvocationInterlockEXT) {
      is_right_ &= state == kBefore;
      return kInside;
    }
    if (each.op == spv::OpEndInvocationInterlockEXT) {
      is_right_ &= state == kInside;
      return kAfter;
    }
    if (each.op != spv::OpFunctionCall) return state;
    const std::set<State> ends = Run(each[0], state);
    is_right_ &= ends.size() == 1;
    return ends.empty() ? state : *ends.begin();
  }

  const spirv::Index index_;
  bool is_right_ = true;
};

// The stores, accesses, begins and ends, in the order of the module's text.
std::string Outline(const spirv::Module& module) {
  static const std::map<spv::Op, char> letters = {{spv::OpStore, 's'},
                                                  {spv::OpMemoryBarrier, 'a'},
                                                  {spv::OpBeginInvocationInterlockEXT, '['},
                                                  {spv::OpEndInvocationInterlockEXT, ']'}};
  std::string outline;
  ForEachInBlocks(module, [&](const spirv::Instruction& each) {
    if (letters.contains(each.op)) outline += letters.at(each.op);
  });
  return outline;
}

TEST(MergeInterlocksTest, KeepsTheSectionAsNarrowAsTheOutermostStatementsAllow) {
  const std::pair<const char*, const char*> cases[] = {
      {"void main() { x = 1; ACCESS; x = 2; ACCESS; x = 3; }", "s[asa]s"},
      {"void main() { x = 1; if (x > 0) { x = 2; ACCESS; } x = 3; }", "s[sa]s"},
      {"void main() { x = 1; while (x > 0) ACCESS; x = 3; }", "s[a]s"},
      {"void f() { x = 1; ACCESS; ACCESS; x = 2; } void main() { f(); }", "s[aa]s"},
      {"void f() { ACCESS; } void main() { x = 1; f(); f(); x = 2; }", "s[]sa"},
      {"void main() { x = 1; if (x > 0) return; ACCESS; x = 2; }", "s[]as]"}};
  for (const auto& [source, outline] : cases) {
    spirv::Module module = Locking(source);
    EXPECT_TRUE(passes::MergeInterlocks(module));
    EXPECT_EQ(Outline(module), outline) << source;
  }
}

TEST(MergeInterlocksTest, LeavesOneSectionAsItIs) {
  spirv::Module module = Locking("void main() { x = 1; ACCESS; x = 2; }");
  EXPECT_FALSE(passes::MergeInterlocks(module));
}

TEST(MergeInterlocksTest, EveryPathOfAnyShaderLocksOnceAroundAllItsAccesses) {
  ExpectProperty(150, [] {
    const auto body = [](std::vector<std::string> leaves) {
      return NestedStatements(2, [&] { return leaves[Below(leaves.size())]; });
    };
    const std::string early = "if (x == 9u) return;";
    const std::string helper = body({"ACCESS;", "x++;", early});
    const std::string before = body({"x++;", "x--;", "x += 2u;", "ACCESS;", "f();", early});
    const std::string after = body({"x++;", "x--;", "x += 2u;", "ACCESS;", "f();", early});
    spirv::Module module = Locking("void f() {" + helper + "if (x == 7u) ACCESS; } void main() {" +
                                   before + "f();" + after + "}");
    RC_ASSERT(!PathCheck(module).is_right());
    passes::MergeInterlocks(module);
    RC_ASSERT(Complaint(module).empty());
    RC_ASSERT(PathCheck(module).is_right());
    RC_ASSERT(!passes::MergeInterlocks(module));
  });
}

}  // namespace
}  // namespace shadercache::testing
