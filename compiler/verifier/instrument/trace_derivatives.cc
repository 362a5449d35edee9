#include "compiler/verifier/instrument/trace_derivatives.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

bool TakesDerivative(spv::Op op) {
  switch (op) {
    case spv::OpImageSampleImplicitLod:
    case spv::OpImageSampleDrefImplicitLod:
    case spv::OpImageSampleProjImplicitLod:
    case spv::OpImageSampleProjDrefImplicitLod:
    case spv::OpImageSparseSampleImplicitLod:
    case spv::OpImageSparseSampleDrefImplicitLod:
    case spv::OpImageQueryLod:
      return true;
    default:
      return op >= spv::OpDPdx && op <= spv::OpFwidthCoarse;
  }
}

void MixInto(Emitter& code, Id hash, Id value) {
  const Id uint = code.builder().Uint();
  const Id sum = code.Value(spv::OpIAdd, uint, {code.Value(spv::OpLoad, uint, {hash}), value});
  code.Do(spv::OpStore, {hash, code.WithConstant(spv::OpIMul, sum, 0x9e3779b9)});
}

// Returns a variable with a hash of the calls and iterations so far.
Id TracePath(spirv::Builder& builder) {
  const Id path =
      builder.Variable(spv::StorageClassPrivate, builder.Uint(), builder.UintConstant(0));
  RewriteInstructions(builder, [&](const Instruction& instruction, Emitter& code) {
    if (instruction.op == spv::OpFunctionCall)
      MixInto(code, path, builder.UintConstant(instruction.id));
    if (instruction.op == spv::OpLoopMerge)
      MixInto(code, path, builder.UintConstant(instruction[0]));
    return false;
  });
  return path;
}

}  // namespace

void TraceDerivatives(const spirv::Index& index, Harness& harness, Tracing tracing) {
  bool takes_any = false;
  ForEachInBlocks(index.module(),
                  [&](const Instruction& each) { takes_any |= TakesDerivative(each.op); });
  if (!takes_any) return;
  spirv::Builder& builder = harness.builder();
  const Id path = tracing == Tracing::kPaths ? TracePath(builder) : 0;
  RewriteInstructions(builder, [&](const Instruction& instruction, Emitter& code) {
    if (!TakesDerivative(instruction.op)) return false;
    MixInto(code, harness.Derivatives(), builder.UintConstant(instruction.id));
    if (path != 0)
      MixInto(code, harness.Derivatives(), code.Value(spv::OpLoad, builder.Uint(), {path}));
    return false;
  });
}

}  // namespace shadercache::verifier
