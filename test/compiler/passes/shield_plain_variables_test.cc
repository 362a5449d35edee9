#include "compiler/passes/shield_plain_variables.h"

#include "compiler/toolchain/toolchain.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

TEST(ShieldPlainVariablesTest, KeepsSsaRewriteOffThem) {
  const auto rewritten = [](const spirv::Module& module) {
    return Disassemble(MakeLibraryToolchain()
                           ->Optimise(Serialize(module), TargetEnv::kVulkan11, {"ssa-rewrite"})
                           .value());
  };
  spirv::Module module = ModuleOf(ReadFile(CasePath("ssa-lost-update")));
  EXPECT_THAT(rewritten(module), HasSubstr("OpPhi"));
  passes::ShieldPlainVariables(module);
  EXPECT_THAT(rewritten(module), Not(HasSubstr("OpPhi")));
}

}  // namespace
}  // namespace shadercache::testing
