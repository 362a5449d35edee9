#include "compiler/source/invert_y.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"
#include "proto/source/bundle.h"

namespace shadercache::source {
namespace {

struct Position {
  spirv::Id variable = 0;
  // Set if the variable is a block.
  std::optional<uint32_t> member;
};

std::optional<Position> FindPosition(const spirv::Index& index) {
  const auto is_position = [&](spirv::Id id, uint32_t member) {
    return index.Decoration(id, spv::DecorationBuiltIn, member) == spv::BuiltInPosition;
  };
  for (const spirv::Id id : index.entry_points().front().interface) {
    if (index[id][0] != spv::StorageClassOutput) continue;
    if (is_position(id, spirv::Index::kWhole)) return Position{id};
    const spirv::Instruction& block = index[index.StripArrays(index.Pointee(id))];
    for (uint32_t i = 0; block.op == spv::OpTypeStruct && i < block.operands.size(); ++i) {
      if (is_position(block.id, i)) return Position{id, i};
    }
  }
  return std::nullopt;
}

void NegateY(const Position& position, spirv::Emitter& out) {
  spirv::Builder& builder = out.builder();
  spirv::Words chain = {position.variable};
  if (position.member) chain.push_back(builder.UintConstant(*position.member));
  chain.push_back(builder.UintConstant(1));
  const spirv::Id type = builder.Float();
  const spirv::Id y =
      out.Value(spv::OpAccessChain, builder.Pointer(spv::StorageClassOutput, type), chain);
  out.Do(spv::OpStore, {y, out.Value(spv::OpFNegate, type, {out.Value(spv::OpLoad, type, {y})})});
}

}  // namespace

absl::Status InvertY(spirv::Module& module) {
  const std::optional<Position> position = FindPosition(spirv::Index(module));
  const spirv::EntryPoint entry = spirv::Index(module).entry_points().front();
  if (!position || entry.model == spv::ExecutionModelTessellationControl) return absl::OkStatus();
  if (entry.model == spv::ExecutionModelMeshEXT || entry.model == spv::ExecutionModelMeshNV) {
    return absl::InvalidArgumentError(absl::StrCat(
        kMainName, ": error: -finvert-y does not apply to a mesh shader; negate y in its source"));
  }
  spirv::Builder builder(module);
  if (entry.model == spv::ExecutionModelGeometry) {
    RewriteInstructions(builder, [&](const spirv::Instruction& each, spirv::Emitter& out) {
      if (each.op != spv::OpEmitVertex && each.op != spv::OpEmitStreamVertex) return false;
      NegateY(*position, out);
      out.Add(each);
      // Outputs are undefined from here on, but many shaders count on their staying.
      NegateY(*position, out);
      return true;
    });
    return absl::OkStatus();
  }
  spirv::Function& main =
      *std::ranges::find(module.functions, entry.function, &spirv::Function::id);
  RewriteInstructions(builder, main, [&](const spirv::Instruction& each, spirv::Emitter& out) {
    if (each.op == spv::OpReturn) NegateY(*position, out);
    return false;
  });
  return absl::OkStatus();
}

}  // namespace shadercache::source
