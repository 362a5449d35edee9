#include "compiler/passes/guard_bindless.h"

#include <absl/strings/str_cat.h>

#include <cstring>

#include "proto/identity/texture_types.h"
#include "shadercache/bindless.h"
#include "test/support/device_test.h"
#include "test/support/passes.h"
#include "test/support/shader_runner.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;
using passes::GuardBindless;

const BindlessGuard kGuard = {{0, 0}, {0, 2}};

std::string WithTable(const std::string& rest, uint32_t version = spirv::Version(1, 3)) {
  return Glsl("frag", R"(
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(binding = 0) uniform texture2D colours[];
    layout(binding = 0) uniform itexture2D labels[];
    layout(binding = 0) uniform utexture3D voxels[];
    layout(binding = 1) uniform sampler linear;
    layout(location = 0) flat in int slot;
    layout(location = 0) out vec4 colour;
    )" + rest,
              version);
}

spirv::Module Guarded(const std::string& bytes, const BindlessGuard& guard = kGuard) {
  spirv::Module module = ModuleOf(bytes);
  EXPECT_THAT(GuardBindless(module, guard), IsOk());
  EXPECT_EQ(Complaint(module), "");
  return module;
}

TEST(GuardBindlessTest, SendsTheIndexThroughACheckAndKeepsNonUniform) {
  const spirv::Module module = Guarded(
      WithTable("void main() { colour = texelFetch(colours[nonuniformEXT(slot)], ivec2(0), 0); }"),
      {{0, 0}, {0, 2}, {12, 4}});
  EXPECT_EQ(CodeOf(module), Tidied(R"(
    %main = OpFunction %void None %1
    %2 = OpLabel
    %3 = OpLoad %int %slot
    %4 = OpCopyObject %int %3
    %5 = OpBitcast %uint %4
    %6 = OpFunctionCall %uint %bindless_slot_4 %5
    %7 = OpAccessChain %_ptr_UniformConstant_10 %colours %6
    %8 = OpLoad %9 %7
    %10 = OpImageFetch %v4float %8 %11 Lod %int_0
    OpStore %colour %10
    OpReturn
    OpFunctionEnd
    %bindless_slot_4 = OpFunction %uint None %12
    %13 = OpFunctionParameter %uint
    %14 = OpLabel
    %15 = OpAccessChain %_ptr_StorageBuffer_uint %bindless_metadata %uint_0
    %16 = OpLoad %uint %15
    %17 = OpArrayLength %uint %bindless_metadata 1
    %18 = OpULessThan %bool %13 %16
    %19 = OpULessThan %bool %13 %17
    %20 = OpLogicalAnd %bool %18 %19
    OpSelectionMerge %21 None
    OpBranchConditional %20 %22 %21
    %22 = OpLabel
    %23 = OpAccessChain %_ptr_StorageBuffer_uint %bindless_metadata %uint_1 %13
    %24 = OpLoad %uint %23
    %30 = OpIEqual %bool %24 %uint_4
    %31 = OpIEqual %bool %24 %uint_32
    %25 = OpLogicalOr %bool %30 %31
    OpBranch %21
    %21 = OpLabel
    %26 = OpPhi %bool %25 %22 %false %14
    %27 = OpIAdd %uint %16 %uint_1
    %28 = OpSelect %uint %26 %13 %27
    OpReturnValue %28
    OpFunctionEnd)"));
  const spirv::Index index(module);
  ForEachInBlocks(module, [&](const spirv::Instruction& call) {
    EXPECT_TRUE(call.op != spv::OpFunctionCall || index.Has(call.id, spv::DecorationNonUniform));
  });
}

TEST(GuardBindlessTest, TypeIdsAreAsDocumented) {
  const std::tuple<const char*, const char*, uint32_t> types[] = {
      {"texture1D", "textureQueryLevels(t[slot])", 1},
      {"itexture1D", "textureQueryLevels(t[slot])", 2},
      {"usampler2D", "textureQueryLevels(t[slot])", 6},
      {"texture2DArray", "textureQueryLevels(t[slot])", 7},
      {"utexture3D", "textureQueryLevels(t[slot])", 12},
      {"textureCube", "textureQueryLevels(t[slot])", 13},
      {"itextureCubeArray", "textureQueryLevels(t[slot])", 17},
      {"texture2DMS", "textureSamples(t[slot])", 19},
      {"utexture2DMSArray", "textureSamples(t[slot])", 24},
      {"texture1DArray", "textureQueryLevels(t[slot])", 25},
      {"textureBuffer", "textureSize(t[slot])", 28},
      {"texture2D", "texture(sampler2DShadow(t[slot], shadow), vec3(0))", 32},
      {"samplerCubeShadow", "textureQueryLevels(t[slot])", 35}};
  for (const auto& [type, use, id] : types) {
    spirv::Module module = ModuleOf(WithTable(
        absl::StrCat(
            "layout(binding = 0) uniform ", type, " t[];",
            "layout(binding = 3) uniform samplerShadow shadow; void main() { colour = vec4(", use,
            "); }"),
        spirv::Version(1, id % 7)));
    EXPECT_THAT(GuardBindless(module, kGuard).value()->default_types, ElementsAre(id)) << type;
    EXPECT_EQ(Complaint(module), "") << type;
  }
}

TEST(GuardBindlessTest, RefusesWhatItCannotGuardAndLeavesOtherModulesAlone) {
  const std::string bytes = ReadFile(CasePath("bindless-table"));
  spirv::Module module = ModuleOf(bytes);
  EXPECT_THAT(GuardBindless(module, {{0, 0}, {0, 1}}),
              FailsWith(StatusCode::kInvalidArgument, "already uses binding 0:1"));
  EXPECT_THAT(GuardBindless(module, {{0, 1}, {0, 2}}),
              FailsWith(StatusCode::kInvalidArgument, "linear is no array of sampled textures"));
  EXPECT_THAT(GuardBindless(module, {{0, 0}, {0, 2}, {4, 12}}),
              FailsWith(StatusCode::kInvalidArgument, "as type 5,"));
  EXPECT_FALSE(GuardBindless(module, {{3, 0}, {0, 1}}).value().has_value());
  EXPECT_EQ(Serialize(module), bytes);
  EXPECT_THAT(GuardBindless(module, kGuard).value()->default_types, ElementsAre(4, 5, 12));
}

TEST(BindlessMetadataTest, EnginesGetTheGuardsOwnTypeIdsAndCannotWritePastTheTable) {
  for (uint32_t shape = SHC_TEXTURE_1D; shape <= SHC_TEXTURE_BUFFER; ++shape) {
    for (uint32_t texels = SHC_TEXELS_FLOAT; texels <= SHC_TEXELS_DEPTH; ++texels) {
      EXPECT_EQ(
          shc_texture_type(static_cast<shc_texture_shape>(shape), static_cast<shc_texels>(texels)),
          TextureTypeId(TextureShape{shape}, TexelKind{texels}));
    }
  }
  std::array<uint32_t, 4> words = {9, 9, 9, 9};
  shc_bindless_init(words.data(), 2);
  EXPECT_EQ(shc_bindless_set(words.data(), 2, 4), SHC_INVALID_ARGUMENT);
  EXPECT_EQ(shc_bindless_set(words.data(), 1, kLastTextureType + 1), SHC_INVALID_ARGUMENT);
  EXPECT_THAT(words, ElementsAre(2, 0, 0, 9));
}

// A table of four slots and three defaults, in which every texel is its slot's number plus one.
class GuardBindlessDeviceTest : public ::testing::Test {
 protected:
  static constexpr std::array<uint32_t, 3> kDefaults = {4, 5, 12};
  static constexpr std::array<uint32_t, 4> kSlots = {4, 12, SHC_NO_TEXTURE, 5};
  static constexpr std::array<int, 9> kIndices = {0, 1, 2, 3, 4, 6, 8, -1, INT32_MIN};

  void SetUp() override {
    if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  }
  void TearDown() override { EXPECT_EQ(gpu_.instance->validation_messages(), 0); }

  static spirv::Module Reading(const std::string& index) {
    return Guarded(
        WithTable("layout(binding = 3) uniform Settings { int chosen; };\n#define I " + index + R"(
      void main() {
        colour = vec4(texture(sampler2D(colours[I], linear), gl_FragCoord.xy / 32).x,
                      texelFetch(labels[I], ivec2(0), 0).x, texelFetch(voxels[I], ivec3(0), 0).x, 0);
      })"));
  }

  template <typename Texel>
  static void NumberTextures(ShaderRunner& runner, const std::string& name) {
    for (Texel number = 1; const std::span<Texel> texels : runner.Regions<Texel>(name))
      std::ranges::fill(texels, number++);
  }

  // With the `i`th pixel's input, and the uniform, set to `index_at(i)`.
  void ExpectColours(const spirv::Module& module, const std::function<int(size_t)>& index_at) {
    ShaderRunner runner(gpu_, module);
    NumberTextures<float>(runner, "(colours)");
    NumberTextures<int>(runner, "(labels)");
    NumberTextures<int>(runner, "(voxels)");
    // The rest of the buffer says that every slot past the table's end is a good one.
    const std::span<uint32_t> words = runner.Regions<uint32_t>("(bindless_metadata)").back();
    std::ranges::fill(words, 4);
    shc_bindless_init(words.data(), kSlots.size());
    for (uint32_t slot = 0; slot < kSlots.size(); ++slot)
      ASSERT_EQ(shc_bindless_set(words.data(), slot, kSlots.at(slot)), SHC_OK);
    for (const std::span<int> settings : runner.Regions<int>("binding 0:3"))
      settings[0] = index_at(0);
    for (const std::span<int> inputs : runner.Regions<int>("(slot)")) {
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = index_at(i / 4);
    }
    runner.Run(runner.Load(module));

    const std::span<float> pixels = runner.Regions<float>("output 0").front();
    for (size_t pixel = 0; pixel < verifier::kInvocations; ++pixel) {
      const auto index = static_cast<uint32_t>(index_at(pixel));
      for (size_t i = 0; i < kDefaults.size(); ++i) {
        const bool is_good = index < kSlots.size() && kSlots.at(index) == kDefaults.at(i);
        const uint32_t slot = is_good ? index : kSlots.size() + i;
        ASSERT_NEAR(pixels[4 * pixel + i], slot + 1, 1e-3)
            << "index " << index_at(pixel) << ", type " << kDefaults.at(i);
      }
    }
  }

  Gpu gpu_{/*validation_layer=*/true};
};

TEST_F(GuardBindlessDeviceTest, ConstantIndices) {
  // GLSL has no negative constant index, but one that only folding makes constant.
  for (const int index : kIndices) {
    ExpectColours(
        Reading(index < 0 ? absl::StrCat("(slot * 0 + ", index, ")") : absl::StrCat(index)),
        [=](size_t) { return index; });
  }
}

TEST_F(GuardBindlessDeviceTest, UniformIndices) {
  const spirv::Module module = Reading("chosen");
  for (const int index : kIndices) ExpectColours(module, [=](size_t) { return index; });
}

TEST_F(GuardBindlessDeviceTest, IndicesOfEachPixelsOwnBeforeAndAfterOptimisation) {
  const auto own = [](size_t pixel) { return kIndices.at(pixel % kIndices.size()); };
  const spirv::Module module = Reading("nonuniformEXT(slot)");
  ExpectColours(module, own);
  ExpectColours(After({"inline-entry-points-exhaustive", "ssa-rewrite", "if-conversion",
                       "eliminate-dead-code-aggressive"},
                      Serialize(module)),
                own);
}

using GuardBindlessPropertyTest = DeviceTest;

TEST_F(GuardBindlessPropertyTest, AnyNestingIsAsIfGuardedByHand) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const std::string by_hand = R"(
    layout(binding = 2) readonly buffer Metadata { uint size; uint types[]; };
    uint Slot(uint64_t i, uint type, uint position) {
      if (i < size && i < types.length()) { if (types[uint(i)] == type || (type == 4 && types[uint(i)] == 32)) return uint(i); }
      return size + position;
    }
    #define SLOT(i, type, position) nonuniformEXT(Slot(uint64_t(i), type, position))
  )";
  ExpectProperty(6, [&] {
    const char* const leaves[] = {
        "colour += textureLod(sampler2D(colours[SLOT(int(x) - 1, 4, 0)], linear), vec2(0.3), 0);",
        "x += Label(labels[SLOT(x, 5, 1)]);",
        "colour.a += texelFetch(voxels[SLOT(slot, 12, 2)], ivec3(1), 0).x & 7u;"};
    const std::string code =
        "uint Label(itexture2D t) { return texelFetch(t, ivec2(2), 0).x & 1; }\n"
        "void main() { uint x = slot; colour = vec4(0);" +
        NestedStatements(2, [&] { return leaves[Below(3)]; }) + "colour.b += x; }";
    const spirv::Module guarded =
        Guarded(WithTable("#define SLOT(i, type, position) nonuniformEXT(i)\n" + code),
                {{0, 0}, {0, 2}, {4, 5, 12}});
    RC_ASSERT(Compare(WithTable(by_hand + code), Serialize(guarded)).outcome() ==
              v1::OUTCOME_VERIFIED);
  });
}

}  // namespace
}  // namespace shadercache::testing
