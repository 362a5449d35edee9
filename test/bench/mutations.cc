#include "test/bench/mutations.h"

#include <algorithm>
#include <bit>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/resources.h"
#include "compiler/spirv/uses.h"

namespace shadercache::testing {
namespace {

using spirv::Id;
using spirv::Instruction;

constexpr std::pair<spv::Op, spv::Op> kOperators[] = {
    {spv::OpFAdd, spv::OpFSub},
    {spv::OpFSub, spv::OpFAdd},
    {spv::OpFMul, spv::OpFAdd},
    {spv::OpFDiv, spv::OpFMul},
    {spv::OpIAdd, spv::OpISub},
    {spv::OpISub, spv::OpIAdd},
    {spv::OpIMul, spv::OpIAdd},
    {spv::OpUDiv, spv::OpUMod},
    {spv::OpSDiv, spv::OpSMod},
    {spv::OpFNegate, spv::OpCopyObject},
    {spv::OpBitwiseAnd, spv::OpBitwiseOr},
    {spv::OpBitwiseOr, spv::OpBitwiseAnd},
    {spv::OpShiftLeftLogical, spv::OpShiftRightLogical},
    {spv::OpShiftRightLogical, spv::OpShiftLeftLogical},
    {spv::OpLogicalAnd, spv::OpLogicalOr},
    {spv::OpLogicalOr, spv::OpLogicalAnd},
    {spv::OpIEqual, spv::OpINotEqual},
    {spv::OpULessThan, spv::OpULessThanEqual},
    {spv::OpSLessThan, spv::OpSLessThanEqual},
    {spv::OpFOrdLessThan, spv::OpFOrdGreaterThan},
    {spv::OpFOrdGreaterThan, spv::OpFOrdLessThan}};

class Lister {
 public:
  Lister(const spirv::Index& index, spirv::Builder& builder)
      : index_(index), builder_(builder), resources_(FindResources(index)) {}

  std::vector<Mutation> List() {
    ForEachInBlocks(index_.module(), [&](const Instruction& instruction) {
      Visit(instruction);
      ++position_;
    });
    return std::move(mutations_);
  }

 private:
  void Add(const char* kind, Instruction instruction, size_t operand, uint32_t value) {
    instruction.operands[operand] = value;
    mutations_.push_back({kind, position_, std::move(instruction)});
  }

  // 0 for what is no 32-bit constant, or vector of them.
  Id OtherConstant(Id id) {
    const Instruction& constant = index_[id];
    if (constant.op == spv::OpConstantComposite && index_[constant.type].op == spv::OpTypeVector) {
      spirv::Words parts = constant.operands;
      parts[0] = OtherConstant(parts[0]);
      return parts[0] == 0 ? 0 : builder_.Declare(constant.op, constant.type, parts);
    }
    if (constant.op != spv::OpConstant || constant.operands.size() != 1 ||
        index_[constant.type][0] != 32)
      return 0;
    const bool is_float = index_[constant.type].op == spv::OpTypeFloat;
    return builder_.Declare(
        constant.op, constant.type,
        {is_float ? std::bit_cast<uint32_t>(std::bit_cast<float>(constant[0]) * 1.125F + 0.125F)
                  : constant[0] + 1});
  }

  void ChangeConstants(const char* kind, const Instruction& instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Id other = spirv::IsIdOperand(instruction.op, i) ? OtherConstant(instruction[i]) : 0;
      if (other != 0) Add(kind, instruction, i, other);
    }
  }

  void ChangeSampling(const Instruction& sample) {
    ChangeConstants("sample operand", sample);
    // Other coordinates: the latest earlier value of their type.
    const Id type = index_[sample[1]].type;
    for (Id id = std::min(sample.id, sample[1]); id-- > 1;) {
      if (index_[id].type == type) return Add("sample operand", sample, 1, id);
    }
  }

  void ChangeBinding(const Instruction& access) {
    if (std::ranges::count(resources_, access[0], &spirv::Resource::variable) == 0) return;
    for (const spirv::Resource& other : resources_) {
      const bool same_binding =
          other.binding == index_.Decoration(access[0], spv::DecorationBinding) &&
          other.set == index_.Decoration(access[0], spv::DecorationDescriptorSet);
      if (!same_binding && index_[other.variable].type == index_[access[0]].type)
        return Add("binding", access, 0, other.variable);
    }
  }

  void Visit(const Instruction& instruction) {
    const spv::Op op = instruction.op;
    for (const auto& [from, to] : kOperators) {
      if (op == from)
        mutations_.push_back(
            {"operator", position_, {to, instruction.type, instruction.id, instruction.operands}});
    }
    if ((op >= spv::OpIAdd && op <= spv::OpNot) || op == spv::OpExtInst ||
        op == spv::OpCompositeConstruct || op == spv::OpStore || op == spv::OpPhi) {
      ChangeConstants("constant", instruction);
    }
    if (spirv::ImageOperandsPosition(op) != 0 && op != spv::OpImageWrite)
      ChangeSampling(instruction);
    if (op == spv::OpLoad || spirv::IsAccessChain(op)) ChangeBinding(instruction);
    if (op == spv::OpVectorShuffle && instruction[2] != ~0U)
      Add("swizzle", instruction, 2, instruction[2] ^ 1);
    if (op == spv::OpCompositeExtract && index_.TypeOf(instruction[0]).op == spv::OpTypeVector) {
      Add("swizzle", instruction, 1, (instruction[1] + 1) % index_.TypeOf(instruction[0])[1]);
    }
    if (op == spv::OpBranchConditional)
      mutations_.push_back(
          {"branch", position_, {op, 0, 0, {instruction[0], instruction[2], instruction[1]}}});
    if (op == spv::OpStore || op == spv::OpImageWrite)
      mutations_.push_back({"dropped store", position_, {}});
  }

  const spirv::Index& index_;
  spirv::Builder& builder_;
  const std::vector<spirv::Resource> resources_;
  std::vector<Mutation> mutations_;
  size_t position_ = 0;
};

}  // namespace

std::vector<Mutation> ListMutations(spirv::Module& module) {
  const spirv::Module original = module;
  const spirv::Index index(original);
  spirv::Builder builder(module);
  return Lister(index, builder).List();
}

spirv::Module Mutate(spirv::Module module, const Mutation& mutation) {
  size_t position = 0;
  spirv::Builder builder(module);
  RewriteInstructions(builder, [&](const Instruction&, spirv::Emitter& code) {
    if (position++ != mutation.position) return false;
    if (mutation.replacement.op != spv::OpNop) code.Add(mutation.replacement);
    return true;
  });
  return module;
}

}  // namespace shadercache::testing
