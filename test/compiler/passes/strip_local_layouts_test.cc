#include "compiler/passes/strip_local_layouts.h"

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"
#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::StripLocalLayouts;

// One type of pair serves a buffer and a variable, as rust-gpu has it.
spirv::Module SharingAType(const std::string& storage, uint32_t minor, const std::string& code) {
  const std::string variable = "%local = OpVariable %to_local " + storage + "\n";
  const bool is_global = storage != "Function";
  spirv::Module module = ModuleOf(Assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" )" +
                                           std::string(minor < 4   ? ""
                                                       : is_global ? "%data %local"
                                                                   : "%data") +
                                           R"(
    OpExecutionMode %main LocalSize 1 1 1
    OpName %main "main"
    OpName %Pair "Pair"
    OpName %data "data"
    OpName %local "local"
    OpDecorate %Pair ArrayStride 16
    OpDecorate %Pairs ArrayStride 32
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %two = OpConstant %uint 2
    %Pair = OpTypeArray %uint %two
    %Pairs = OpTypeRuntimeArray %Pair
    %Data = OpTypeStruct %Pairs
    %to_data = OpTypePointer StorageBuffer %Data
    %to_pair = OpTypePointer StorageBuffer %Pair
    %to_local = OpTypePointer )" + storage +
                                           R"( %Pair
    %data = OpVariable %to_data StorageBuffer
    )" + (is_global ? variable : "") + R"(
    %main = OpFunction %void None %signature
    %entry = OpLabel
    )" + (is_global ? "" : variable) + R"(
    %first = OpAccessChain %to_pair %data %zero %zero
    %third = OpAccessChain %to_pair %data %zero %two
    )" + code + "\nOpReturn\nOpFunctionEnd"));
  module.version = spirv::Version(1, minor);
  return module;
}

constexpr char kThroughLocal[] = R"(
  OpCopyMemory %local %first
  %pair = OpLoad %Pair %local
  OpStore %third %pair)";

// What newer validators reject.
bool HasLocalLayout(const spirv::Module& module) {
  const spirv::Index index(module);
  return std::ranges::any_of(module.globals, [&](const spirv::Instruction& pointer) {
    return pointer.op == spv::OpTypePointer &&
           (pointer[0] == spv::StorageClassFunction || pointer[0] == spv::StorageClassPrivate ||
            pointer[0] == spv::StorageClassWorkgroup) &&
           (index.Has(pointer[1], spv::DecorationArrayStride) ||
            index.Has(pointer[1], spv::DecorationOffset, 0));
  });
}

TEST(StripLocalLayoutsTest, GivesTheBufferACopyOfTheTypeAndConverts) {
  spirv::Module module = SharingAType("Function", 5, kThroughLocal);
  EXPECT_EQ(StripLocalLayouts(module), 1);
  EXPECT_EQ(Complaint(module), "");
  EXPECT_THAT(Disassemble(Serialize(module)), HasSubstr("OpDecorate %Pair_0 ArrayStride 16"));
  EXPECT_THAT(Disassemble(Serialize(module)), Not(HasSubstr("OpDecorate %Pair ")));
  EXPECT_EQ(CodeOf(module), Tidied(R"(
    %main = OpFunction %void None %1
    %2 = OpLabel
    %local = OpVariable %_ptr_Function_Pair Function
    %3 = OpAccessChain %_ptr_StorageBuffer_Pair_0 %data %uint_0 %uint_0
    %4 = OpAccessChain %_ptr_StorageBuffer_Pair_0 %data %uint_0 %uint_2
    %5 = OpLoad %Pair_0 %3
    %6 = OpCopyLogical %Pair %5
    OpStore %local %6
    %7 = OpLoad %Pair %local
    %8 = OpCopyLogical %Pair_0 %7
    OpStore %4 %8
    OpReturn
    OpFunctionEnd)"));
  EXPECT_EQ(StripLocalLayouts(module), 0);
}

TEST(StripLocalLayoutsTest, LeavesWhatTheVersionOrACapabilityAllows) {
  spirv::Module early = SharingAType("Private", 4, kThroughLocal);
  EXPECT_EQ(StripLocalLayouts(early), 0);
  spirv::Module explicit_layout = SharingAType("Workgroup", 5, kThroughLocal);
  spirv::Builder(explicit_layout).Require(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
  EXPECT_EQ(StripLocalLayouts(explicit_layout), 0);
}

class StripLocalLayoutsDeviceTest : public DeviceTest {
 protected:
  bool StripsFaithfully(const spirv::Module& before) {
    spirv::Module after = before;
    return HasLocalLayout(before) && StripLocalLayouts(after) > 0 && !HasLocalLayout(after) &&
           Complaint(after).empty() &&
           Compare(Serialize(before), Serialize(after)).outcome() == v1::OUTCOME_VERIFIED;
  }
};

TEST_F(StripLocalLayoutsDeviceTest, KeepsBehaviourInEachStorageClassAndBeforeCopyLogical) {
  EXPECT_TRUE(StripsFaithfully(SharingAType("Function", 6, kThroughLocal)));
  EXPECT_TRUE(StripsFaithfully(SharingAType("Private", 5, kThroughLocal)));
  EXPECT_TRUE(StripsFaithfully(
      SharingAType("Workgroup", 3,
                   "%pair = OpLoad %Pair %first OpStore %local %pair OpCopyMemory %third %local")));
}

// glslang declares a laid-out and a plain form of each type, and converts. This leaves the first.
spirv::Module WithOnlyLaidOutTypes(spirv::Module module) {
  std::map<spirv::Id, spirv::Id> laid_out;
  const spirv::Module before = module;
  const spirv::Index index(before);
  const std::function<void(spirv::Id, spirv::Id)> pair = [&](spirv::Id plain, spirv::Id twin) {
    if (plain == twin) return;
    laid_out[plain] = twin;
    for (uint32_t i = 0; i < index.Length(plain); ++i)
      pair(index.Element(plain, i), index.Element(twin, i));
  };
  ForEachInBlocks(module, [&](spirv::Instruction& copy) {
    if (copy.op != spv::OpCopyLogical) return;
    if (index.Has(index[copy[0]].type, spv::DecorationOffset, 0))
      pair(copy.type, index[copy[0]].type);
    copy.op = spv::OpCopyObject;
  });
  const auto swap = [&](spirv::Id& type) {
    type = laid_out.contains(type) ? laid_out[type] : type;
  };
  ForEachInBlocks(module, [&](spirv::Instruction& each) { swap(each.type); });
  // Pointers and variables go last, since the types that they now name may be declared later.
  std::ranges::stable_partition(module.globals, [](const auto& each) {
    return each.op != spv::OpTypePointer && each.op != spv::OpVariable;
  });
  for (spirv::Instruction& pointer : module.globals) {
    if (pointer.op == spv::OpTypePointer) swap(pointer.operands[1]);
  }
  return module;
}

TEST_F(StripLocalLayoutsDeviceTest, KeepsBehaviourInAnyNesting) {
  ExpectProperty(8, [&] {
    const char* const leaves[] = {"item = items[x & 15u];", "kept = item;",
                                  "item = kept;",           "x += item.parts[x & 1u].words[1];",
                                  "kept.tag ^= x;",         "results[id] = kept;"};
    const std::string code = NestedStatements(2, [&] { return leaves[Below(std::size(leaves))]; });
    const spirv::Module module = WithOnlyLaidOutTypes(ModuleOf(Glsl("comp", R"(
      layout(local_size_x = 8) in;
      struct Part { uint words[3]; };
      struct Item { uint tag; Part parts[2]; };
      layout(binding = 0) readonly buffer Items { Item items[]; };
      layout(binding = 1) buffer Results { Item results[]; };
      Item kept;
      void main() {
        uint id = gl_GlobalInvocationID.x, x = id;
        Item item = items[id];
        kept = item;)" + code + "item.tag += x; results[id] = item; }",
                                                                    spirv::Version(1, 5))));
    RC_ASSERT(Complaint(module) == "");
    RC_ASSERT(StripsFaithfully(module));
  });
}

}  // namespace
}  // namespace shadercache::testing
