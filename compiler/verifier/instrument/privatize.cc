#include "compiler/verifier/instrument/privatize.h"

#include <algorithm>

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/resources.h"
#include "compiler/spirv/uses.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::IdSet;
using spirv::Instruction;

bool IsLayout(uint32_t decoration) {
  return decoration == spv::DecorationRowMajor || decoration == spv::DecorationColMajor ||
         decoration == spv::DecorationMatrixStride || decoration == spv::DecorationOffset;
}

bool IsOfAnotherStage(uint32_t storage) {
  return (storage >= spv::StorageClassCallableDataKHR &&
          storage <= spv::StorageClassIncomingRayPayloadKHR) ||
         storage == spv::StorageClassTaskPayloadWorkgroupEXT;
}

void DropInterfaceDecorations(const spirv::Index& index, spirv::Module& module,
                              std::span<const StageVariable> variables) {
  IdSet undecorated;
  IdSet blocks;
  for (const StageVariable& variable : variables) {
    undecorated.insert(variable.variable);
    blocks.insert(index.StripArrays(variable.type));
  }
  for (const spirv::Resource& resource : FindResources(index)) blocks.erase(resource.type);
  std::erase_if(module.globals, [&](const Instruction& global) {
    if (global.op == spv::OpTypePointer) return IsOfAnotherStage(global[0]);
    if (global.op == spv::OpMemberDecorate) {
      // Built-in blocks that the shader never uses are still declared.
      return global[2] == spv::DecorationBuiltIn || global[2] == spv::DecorationPerPrimitiveEXT ||
             global[2] == spv::DecorationPatch ||
             (blocks.contains(global[0]) && !IsLayout(global[2]));
    }
    return global.op == spv::OpDecorate &&
           (undecorated.contains(global[0]) ||
            (blocks.contains(global[0]) && global[1] == spv::DecorationBlock));
  });
}

bool IsInterpolation(const spirv::Index& index, const Instruction& instruction) {
  return instruction.op == spv::OpExtInst && index[instruction[0]].StringAt(0) == "GLSL.std.450" &&
         instruction[1] >= GLSLstd450InterpolateAtCentroid &&
         instruction[1] <= GLSLstd450InterpolateAtOffset;
}

// There is no varying left to interpolate. The stand-in still depends on every operand.
void EmulateInterpolation(const spirv::Index& index, const Instruction& call, Emitter& code) {
  spirv::Builder& builder = code.builder();
  const Id real = builder.Float();
  const Id value = code.Value(spv::OpLoad, call.type, {call[2]});
  Id scale = builder.FloatConstant(1.125F);
  if (call[1] == GLSLstd450InterpolateAtSample) {
    scale = code.Value(spv::OpFAdd, real, {code.Value(spv::OpConvertSToF, real, {call[3]}), scale});
  } else if (call[1] == GLSLstd450InterpolateAtOffset) {
    const Id weights = builder.Declare(spv::OpConstantComposite, builder.Vector(real, 2),
                                       {builder.FloatConstant(0.25F), builder.FloatConstant(0.5F)});
    scale =
        code.Value(spv::OpFAdd, real, {code.Value(spv::OpDot, real, {call[3], weights}), scale});
  }
  const bool is_vector = index[call.type].op == spv::OpTypeVector;
  code.Add(
      {is_vector ? spv::OpVectorTimesScalar : spv::OpFMul, call.type, call.id, {value, scale}});
}

}  // namespace

void Privatize(const spirv::Index& index, spirv::Builder& builder,
               std::span<const StageVariable> variables) {
  spirv::Module& module = builder.module();
  DropInterfaceDecorations(index, module, variables);
  absl::flat_hash_map<Id, spv::StorageClass> pointers;
  const auto retype = [&](Instruction& pointer, spv::StorageClass storage) {
    pointer.type = builder.Pointer(storage, index[pointer.type][1]);
    pointers[pointer.id] = storage;
  };
  for (const StageVariable& each : variables) {
    const auto position = std::ranges::find(module.globals, each.variable, &Instruction::id);
    Instruction variable = *position;
    // It must come after its new type.
    module.globals.erase(position);
    variable.operands[0] = each.new_storage();
    if (each.shared) variable.operands.resize(1);
    retype(variable, each.new_storage());
    module.globals.push_back(std::move(variable));
  }
  RewriteInstructions(builder, [&](Instruction& instruction, Emitter& code) {
    // Generated code has the new types already.
    const spv::Op op = index[instruction.id].op;
    if ((spirv::IsAccessChain(op) || op == spv::OpCopyObject) &&
        pointers.contains(instruction[0])) {
      retype(instruction, pointers[instruction[0]]);
    }
    if (!IsInterpolation(index, instruction)) return false;
    EmulateInterpolation(index, instruction, code);
    return true;
  });
}

}  // namespace shadercache::verifier
