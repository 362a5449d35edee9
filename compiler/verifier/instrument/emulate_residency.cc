#include "compiler/verifier/instrument/emulate_residency.h"

namespace shadercache::verifier {
namespace {

// OpNop for an instruction that is no sparse read.
spv::Op PlainForm(spv::Op op) {
  if (op == spv::OpImageSparseRead) return spv::OpImageRead;
  if (op < spv::OpImageSparseSampleImplicitLod || op > spv::OpImageSparseDrefGather)
    return spv::OpNop;
  return static_cast<spv::Op>(op - spv::OpImageSparseSampleImplicitLod +
                              spv::OpImageSampleImplicitLod);
}

}  // namespace

void EmulateResidency(const spirv::Index& index, Harness& harness) {
  spirv::Builder& builder = harness.builder();
  RewriteInstructions(builder, [&](spirv::Instruction& instruction, spirv::Emitter& code) {
    if (instruction.op == spv::OpImageSparseTexelsResident) {
      instruction.op = spv::OpINotEqual;
      instruction.operands.push_back(builder.UintConstant(0));
    } else if (const spv::Op plain = PlainForm(instruction.op); plain != spv::OpNop) {
      const spirv::Id texel =
          code.Value(plain, index.Element(instruction.type, 1), instruction.operands);
      const spirv::Id residency =
          code.Value(spv::OpBitwiseAnd, index.Element(instruction.type, 0),
                     {harness.Variation(code), builder.UintConstant(kTrialBits)});
      instruction.op = spv::OpCompositeConstruct;
      instruction.operands = {residency, texel};
    }
    return false;
  });
}

}  // namespace shadercache::verifier
