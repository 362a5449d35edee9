#include "compiler/source/hlsl/operations.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

using spirv::Id;
using spirv::Instruction;

class OperationMender {
 public:
  explicit OperationMender(spirv::Module& module)
      : original_(module), index_(original_), builder_(module) {}

  void Run() {
    RewriteInstructions(builder_, [&](Instruction& each, spirv::Emitter& out) {
      Mend(each, out);
      return false;
    });
    for (Instruction& each : builder_.module().globals) {
      if (each.op == spv::OpSpecConstantOp && each[0] == spv::OpSMod)
        each.operands[0] = spv::OpSRem;
    }
    // Only the bias of a comparing gather asked for these.
    std::erase_if(builder_.module().globals, [](const Instruction& each) {
      return (each.op == spv::OpCapability && each[0] == spv::CapabilityImageGatherBiasLodAMD) ||
             (each.op == spv::OpExtension && each.StringAt(0) == "SPV_AMD_texture_gather_bias_lod");
    });
    ZeroStatics();
    FlattenLaneInputs();
  }

 private:
  const Instruction& ScalarOf(Id type) const {
    return index_[index_[type].op == spv::OpTypeVector ? index_[type][0] : type];
  }
  bool IsInteger(Id type) const { return ScalarOf(type).op == spv::OpTypeInt; }

  void Mend(Instruction& each, spirv::Emitter& out) {
    switch (each.op) {
      case spv::OpFMod:
        each.op = spv::OpFRem;
        break;
      case spv::OpSMod:
        each.op = spv::OpSRem;
        break;
      case spv::OpFUnordNotEqual:
        each.op = spv::OpFOrdNotEqual;
        break;
      case spv::OpShiftLeftLogical:
      case spv::OpShiftRightLogical:
      case spv::OpShiftRightArithmetic:
        MaskShift(each, out);
        break;
      case spv::OpGroupNonUniformIAdd:
      case spv::OpGroupNonUniformFAdd:
      case spv::OpGroupNonUniformIMul:
      case spv::OpGroupNonUniformFMul:
        if (each[1] == spv::GroupOperationInclusiveScan)
          each.operands[1] = spv::GroupOperationExclusiveScan;
        break;
      case spv::OpAtomicExchange:
      case spv::OpAtomicIAdd:
      case spv::OpAtomicUMin:
      case spv::OpAtomicUMax:
      case spv::OpAtomicAnd:
      case spv::OpAtomicOr:
      case spv::OpAtomicXor:
        MatchAtomicValue(each, out);
        break;
      case spv::OpImageDrefGather:
        MendComparingGather(each);
        break;
      case spv::OpDot:
        if (IsInteger(each.type)) ExpandDot(each, out);
        break;
      case spv::OpExtInst:
        if (index_[each[0]].StringAt(0) == "GLSL.std.450") MendExtended(each, out);
        break;
      default:
        break;
    }
  }

  void MendExtended(Instruction& each, spirv::Emitter& out) {
    switch (each[1]) {
      case GLSLstd450FMin:
        each.operands[1] = GLSLstd450NMin;
        break;
      case GLSLstd450FMax:
        each.operands[1] = GLSLstd450NMax;
        break;
      case GLSLstd450Round:
        each.operands[1] = GLSLstd450RoundEven;
        break;
      case GLSLstd450SAbs:
        if (ScalarOf(each.type)[1] == 0) each = {spv::OpCopyObject, each.type, each.id, {each[2]}};
        break;
      case GLSLstd450Fma:
        if (!IsInteger(each.type)) break;
        each.operands = {out.Value(spv::OpIMul, each.type, {each[2], each[3]}), each[4]};
        each.op = spv::OpIAdd;
        break;
      case GLSLstd450Ldexp:
        if (IsInteger(index_[each[3]].type)) break;
        each.operands = {each[2],
                         out.Value(spv::OpExtInst, each.type, {each[0], GLSLstd450Exp2, each[3]})};
        each.op = spv::OpFMul;
        break;
      default:
        break;
    }
  }

  // HLSL shifts by the count's low bits, where SPIR-V leaves a large count undefined.
  void MaskShift(Instruction& shift, spirv::Emitter& out) {
    const uint32_t mask = ScalarOf(shift.type)[0] - 1;
    const Instruction& count = index_[shift[1]];
    if (count.op == spv::OpConstant && count[0] <= mask) return;
    const Instruction& scalar = ScalarOf(count.type);
    spirv::Words bits = {mask};
    if (scalar[0] == 64) bits.push_back(0);
    Id masks = builder_.Declare(spv::OpConstant, scalar.id, bits);
    if (scalar.id != count.type) {
      masks = builder_.Declare(spv::OpConstantComposite, count.type,
                               spirv::Words(index_.Length(count.type), masks));
    }
    shift.operands[1] = out.Value(spv::OpBitwiseAnd, count.type, {count.id, masks});
  }

  // A byte address buffer takes an int too, and then compares with signs.
  void MatchAtomicValue(Instruction& atomic, spirv::Emitter& out) {
    const Id type = index_[atomic[3]].type;
    if (type == atomic.type || !IsInteger(type)) return;
    atomic.operands[3] = out.Value(spv::OpBitcast, atomic.type, {atomic[3]});
    if (atomic.op == spv::OpAtomicUMin) atomic.op = spv::OpAtomicSMin;
    if (atomic.op == spv::OpAtomicUMax) atomic.op = spv::OpAtomicSMax;
  }

  // glslang passes the value to compare with a second time, as a bias.
  static void MendComparingGather(Instruction& gather) {
    if ((gather[3] & spv::ImageOperandsBiasMask) == 0) return;
    gather.operands[3] &= ~spv::ImageOperandsBiasMask;
    gather.operands.erase(gather.operands.begin() + 4);
  }

  // OpDot takes only floats.
  void ExpandDot(Instruction& dot, spirv::Emitter& out) {
    const Id vector = index_[dot[0]].type;
    const Id products = out.Value(spv::OpIMul, vector, {dot[0], dot[1]});
    Id sum = out.Value(spv::OpCompositeExtract, dot.type, {products, 0});
    for (uint32_t i = 1; i < index_.Length(vector); ++i) {
      sum = out.Value(spv::OpIAdd, dot.type,
                      {sum, out.Value(spv::OpCompositeExtract, dot.type, {products, i})});
    }
    dot = {spv::OpCopyObject, dot.type, dot.id, {sum}};
  }

  bool HasZero(Id type) const {
    const Instruction& element = index_[index_.StripArrays(type)];
    if (element.op != spv::OpTypeStruct)
      return element.op >= spv::OpTypeBool && element.op <= spv::OpTypeMatrix;
    return std::ranges::all_of(element.operands, [&](Id member) { return HasZero(member); });
  }

  void ZeroStatics() {
    std::vector<Instruction> globals;
    for (Instruction& each : builder_.module().globals) {
      if (each.op == spv::OpVariable && each[0] == spv::StorageClassPrivate && each[1] == 0 &&
          HasZero(index_.Pointee(each.id))) {
        globals.push_back({spv::OpConstantNull, index_.Pointee(each.id), builder_.NewId()});
        each.operands.push_back(globals.back().id);
      }
      globals.push_back(std::move(each));
    }
    builder_.module().globals = std::move(globals);
  }

  // Vulkan asks it of every integer that a fragment shader reads.
  void FlattenLaneInputs() {
    const spirv::EntryPoint& entry = index_.entry_points().front();
    if (entry.model != spv::ExecutionModelFragment) return;
    for (const Id id : entry.interface) {
      const std::optional<uint32_t> built_in = index_.Decoration(id, spv::DecorationBuiltIn);
      if ((built_in == spv::BuiltInSubgroupSize ||
           built_in == spv::BuiltInSubgroupLocalInvocationId) &&
          !index_.Has(id, spv::DecorationFlat))
        builder_.Decorate(id, spv::DecorationFlat);
    }
  }

  const spirv::Module original_;
  const spirv::Index index_;
  spirv::Builder builder_;
};

bool CanContract(const Instruction& each) {
  if (each.op == spv::OpExtInst) return each[1] == GLSLstd450Fma;
  constexpr spv::Op kScalar[] = {spv::OpFNegate, spv::OpFAdd, spv::OpFSub,
                                 spv::OpFMul,    spv::OpFDiv, spv::OpFRem};
  return std::ranges::count(kScalar, each.op) > 0 ||
         (each.op >= spv::OpVectorTimesScalar && each.op <= spv::OpDot);
}

}  // namespace

void MendOperations(spirv::Module& module) { OperationMender(module).Run(); }

void ForbidContraction(spirv::Module& module) {
  std::erase_if(module.globals, [](const Instruction& each) {
    return each.op == spv::OpDecorate && each[1] == spv::DecorationNoContraction;
  });
  std::vector<Instruction> decorations;
  ForEachInBlocks(module, [&](const Instruction& each) {
    if (CanContract(each))
      decorations.push_back({spv::OpDecorate, 0, 0, {each.id, spv::DecorationNoContraction}});
  });
  const auto types = std::ranges::find_if(module.globals, [](const Instruction& each) {
    return each.op >= spv::OpTypeVoid && each.op <= spv::OpTypeFunction;
  });
  module.globals.insert(types, decorations.begin(), decorations.end());
}

}  // namespace shadercache::source::hlsl
