#include "compiler/passes/raise_version.h"

#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::FindVersionNeed;
using passes::RaiseVersion;

TEST(RaiseVersionTest, FindsTheHighestNeedThatNoExtensionMeets) {
  const auto need = [](const std::string& declarations) -> std::string {
    spirv::Module module = ModuleOf(Assemble(declarations + R"(
      %void = OpTypeVoid
      %signature = OpTypeFunction %void
      %main = OpFunction %void None %signature
      OpFunctionEnd)"));
    module.version = spirv::Version(1, 0);
    const auto found = FindVersionNeed(module);
    return found ? found->capability + (" " + spirv::VersionName(found->version)) : "nothing";
  };
  EXPECT_EQ(need("OpCapability Geometry"), "nothing");
  EXPECT_EQ(need("OpCapability ShaderLayer OpCapability GroupNonUniformQuad"), "ShaderLayer 1.5");
  EXPECT_EQ(need("OpCapability VulkanMemoryModel OpExtension \"SPV_KHR_vulkan_memory_model\""),
            "VulkanMemoryModel 1.3");
  EXPECT_EQ(need("OpCapability MultiView"), "MultiView 1.3");
  EXPECT_EQ(need("OpCapability MultiView OpExtension \"SPV_KHR_multiview\""), "nothing");
}

TEST(RaiseVersionTest, ListsVariablesAndMovesStorageBuffersFrom14On) {
  spirv::Module module = ModuleOf(Glsl("comp", R"(
    layout(binding = 0) buffer Data { uint word; } data;
    layout(binding = 1) uniform Unused { uint other; } unused;
    void main() { data.word = 1; })",
                                       spirv::Version(1, 0)));
  const std::string before = Disassemble(Serialize(module));
  RaiseVersion(module, spirv::Version(1, 3));
  EXPECT_EQ(Disassemble(Serialize(module)), before);

  RaiseVersion(module, spirv::Version(1, 5));
  EXPECT_EQ(Complaint(module), "");
  EXPECT_THAT(Disassemble(Serialize(module)), HasSubstr("\"main\" %data\n"));
  EXPECT_EQ(CodeOf(module), Tidied(R"(
    %main = OpFunction %void None %1
    %2 = OpLabel
    %3 = OpAccessChain %_ptr_StorageBuffer_uint %data %int_0
    OpStore %3 %uint_1
    OpReturn
    OpFunctionEnd)"));
}

using RaiseVersionDeviceTest = DeviceTest;

TEST_F(RaiseVersionDeviceTest, AnyShaderDoesTheSameAtAnyHigherVersion) {
  ExpectProperty(8, [&] {
    const char* const leaves[] = {"x += data[1].words[x & 7u];", "x ^= seed;", "spare += x;",
                                  "x = Mix(x);"};
    const std::string code = NestedStatements(2, [&] { return leaves[Below(4)]; });
    const std::string before =
        Glsl("comp",
             R"(
      layout(local_size_x = 8) in;
      layout(binding = 0) buffer Data { uint words[]; } data[2];
      layout(binding = 1) uniform Settings { uint seed; };
      uint spare = 1;
      uint Mix(uint x) { return x * seed + spare; }
      void main() { uint x = gl_GlobalInvocationID.x;)" +
                 code + "data[0].words[gl_GlobalInvocationID.x] = x + spare; }",
             spirv::Version(1, Below(3)));
    spirv::Module module = ModuleOf(before);
    RaiseVersion(module, spirv::Version(1, 4 + Below(3)));
    RC_ASSERT(Complaint(module).empty());
    RC_ASSERT(Compare(before, Serialize(module)).outcome() == v1::OUTCOME_VERIFIED);
  });
}

}  // namespace
}  // namespace shadercache::testing
