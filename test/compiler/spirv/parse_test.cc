#include "compiler/spirv/parse.h"

#include <algorithm>

#include "compiler/passes/trim_capabilities.h"
#include "compiler/spirv/legality.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"
#include "test/support/speculation.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;

TEST(ParseTest, EveryCaseComesBackAsItWentInEitherByteOrder) {
  for (const fs::path& path : ModulesIn(SOURCE_DIR "/test/cases")) {
    const std::string bytes = ReadFile(path);
    std::string swapped = bytes;
    for (auto word = swapped.begin(); word != swapped.end(); word += 4)
      std::reverse(word, word + 4);
    EXPECT_EQ(Serialize(ModuleOf(bytes)), bytes) << path;
    EXPECT_EQ(Serialize(ModuleOf(swapped)), bytes) << path;
  }
}

TEST(ParseTest, CarriesAnUnknownInstructionThrough) {
  spirv::Module module = ModuleOf(NumberedShader(0));
  auto& body = module.functions[0].blocks[0].body;
  body.insert(body.end() - 1, {.op = static_cast<spv::Op>(65000), .operands = {0, 7, ~0U}});
  const std::string bytes = Serialize(module);
  EXPECT_EQ(Serialize(ModuleOf(bytes)), bytes);
}

TEST(ParseTest, AModuleCutOffAnywhereIsCalledThat) {
  const std::string bytes = NumberedShader(0);
  for (size_t size = 4; size < bytes.size(); ++size) {
    ASSERT_THAT(spirv::Parse(bytes.substr(0, size)),
                FailsWith(StatusCode::kInvalidArgument, "cut off"))
        << size;
  }
}

TEST(ParseTest, AWholeModuleWithNoFunctionIsNotCalledCutOff) {
  const std::string types = "OpMemoryModel Logical GLSL450\n%int = OpTypeInt 32 0";
  EXPECT_THAT(spirv::Parse(Assemble("OpCapability Shader\nOpCapability Linkage\n" + types)),
              FailsWith(StatusCode::kInvalidArgument, "link it into a shader"));
  const std::string declarations = Assemble("OpCapability Shader\n" + types);
  EXPECT_THAT(spirv::Parse(declarations),
              FailsWith(StatusCode::kInvalidArgument, "no entry point"));

  const auto bare = [](uint32_t op) {
    const uint32_t word = 1U << spv::WordCountShift | op;
    return std::string(reinterpret_cast<const char*>(&word), sizeof(word));
  };
  const std::string graph = declarations + bare(/*OpGraphEntryPointARM*/ 4182);
  EXPECT_THAT(spirv::Parse(graph), FailsWith(StatusCode::kInvalidArgument, "cut off"));
  EXPECT_THAT(spirv::Parse(graph + bare(/*OpGraphEndARM*/ 4186)),
              FailsWith(StatusCode::kUnimplemented, "SPV_ARM_graph"));
}

TEST(ParseTest, NamesWhatElseAFileIs) {
  const std::string module = NumberedShader(0);
  const auto with_word = [&](size_t position, const std::string& word) {
    return std::string(module).replace(4 * position, 4, word.data(), 4);
  };
  const std::pair<std::string, const char*> kinds[] = {
      {"#version 450\nvoid main() {}\n", "name it as such"},
      {Disassemble(module), "spirv-as"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\xFF\xFE\x03", "saved as text"},
      {"\x89PNG\x01", "magic number"},
      {module + "\n", "stray bytes"},
      {module + std::string(8, 0), "padded with zeros"},
      {with_word(3, "\xff\xff\xff\x7f"), "id bound"}};
  for (const auto& [bytes, cause] : kinds) {
    EXPECT_THAT(spirv::Parse(bytes), FailsWith(StatusCode::kInvalidArgument, cause));
  }
  EXPECT_THAT(spirv::Parse(with_word(1, {0, 7, 1, 0})),
              FailsWith(StatusCode::kUnimplemented, "SPIR-V 1.7"));
}

TEST(ParseTest, WordsPastTheRangeOfTheirEnumerationsMeanNothing) {
  spirv::Module module = ModuleOf(NumberedShader(0));
  const auto first = [&](spv::Op op) {
    return std::ranges::find(module.globals, op, &spirv::Instruction::op);
  };
  first(spv::OpEntryPoint)->operands[0] = ~0U;
  const spirv::Instruction constant = *first(spv::OpConstant);
  const spirv::Id folded = module.bound++;
  module.globals.push_back({spv::OpSpecConstantOp, constant.type, folded, {~0U, constant.id}});
  const spirv::Index index(module);
  EXPECT_EQ(index.entry_points().front().model, spv::ExecutionModelMax);
  EXPECT_EQ(index.Value(folded), std::nullopt);
}

TEST(ParseTest, WhatRunsBeforeValidationIsSafeOnDamagedModules) {
  const std::string original = ReadFile(ExamplePath("blur.frag"));
  ExpectProperty(2000, [&] {
    std::string bytes = original;
    for (size_t i = Below(4) + 1; i > 0; --i)
      bytes[20 + Below(bytes.size() - 20)] = static_cast<char>(Below(256));
    if (const absl::StatusOr<spirv::Module> module = spirv::Parse(bytes); module.ok()) {
      FindIllegality(spirv::Index(*module));
      spirv::Module trimmed = WithDxcDeclarations(bytes);
      RC_ASSERT(passes::TrimCapabilities(trimmed));
      RC_ASSERT(Serialize(*module) == bytes);
    }
  });
}

}  // namespace
}  // namespace shadercache::testing
