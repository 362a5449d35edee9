#include "compiler/verifier/instrument/define_undefined.h"

#include <algorithm>

#include "compiler/spirv/uses.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Instruction;

// A driver stores an initializer element by element, so a huge one costs more than it tells.
constexpr uint64_t kMaxCells = 256;

class Filler {
 public:
  Filler(const spirv::Index& index, spirv::Builder& builder) : index_(index), builder_(builder) {
    for (const Instruction& global : index.module().globals) {
      if (global.op == spv::OpCapability) capabilities_.push_back(global[0]);
    }
  }

  // 0 if the type can have no constant.
  Id Constant(Id type, uint32_t word) {
    if (CountCells(index_, type) > kMaxCells) return 0;
    const Instruction& definition = index_[type];
    switch (definition.op) {
      case spv::OpTypeBool:
        return builder_.Declare(word != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type);
      case spv::OpTypeInt:
      case spv::OpTypeFloat:
        if (definition[0] == 32) return builder_.Declare(spv::OpConstant, type, {word});
        if (definition[0] == 64) return builder_.Declare(spv::OpConstant, type, {word, word});
        return HasArithmetic(definition) ? builder_.Null(type) : 0;
      case spv::OpTypeArray:
        // The length of this one may be specialized, so its elements cannot be listed.
        if (index_[definition[1]].op != spv::OpConstant) {
          return Constant(definition[0], word) != 0 ? builder_.Null(type) : 0;
        }
        [[fallthrough]];
      case spv::OpTypeVector:
      case spv::OpTypeMatrix:
      case spv::OpTypeStruct: {
        spirv::Words parts;
        for (uint64_t i = 0; i < index_.Length(type); ++i) {
          parts.push_back(Constant(index_.Element(type, i), word));
        }
        if (parts.empty() || std::ranges::count(parts, 0) > 0) return 0;
        return builder_.Declare(spv::OpConstantComposite, type, parts);
      }
      default:
        return 0;
    }
  }

  Id InitializerFor(const Instruction& variable, uint32_t word) {
    const Id type = index_.Pointee(variable.id);
    switch (variable[0]) {
      case spv::StorageClassFunction:
      case spv::StorageClassPrivate:
        return Constant(type, word);
      case spv::StorageClassOutput:
      case spv::StorageClassRayPayloadKHR:
      case spv::StorageClassCallableDataKHR:
      case spv::StorageClassHitAttributeKHR:
        return Constant(type, kUnwritten);
      case spv::StorageClassWorkgroup:
        return IsPlain(type) ? builder_.Null(type) : 0;
      default:
        return 0;
    }
  }

 private:
  // Small types may be declared for storage alone.
  bool HasArithmetic(const Instruction& type) const {
    const spv::Capability needed = type.op == spv::OpTypeFloat ? spv::CapabilityFloat16
                                   : type[0] == 16             ? spv::CapabilityInt16
                                                               : spv::CapabilityInt8;
    return std::ranges::count(capabilities_, needed) > 0;
  }

  bool IsPlain(Id type) {
    type = index_.StripArrays(type);
    if (index_[type].op != spv::OpTypeStruct) return Constant(type, 0) != 0;
    return std::ranges::all_of(index_[type].operands, [&](Id member) { return IsPlain(member); });
  }

  const spirv::Index& index_;
  spirv::Builder& builder_;
  std::vector<uint32_t> capabilities_;
};

}  // namespace

void DefineUndefined(const spirv::Index& index, spirv::Builder& builder, uint32_t word) {
  Filler filler(index, builder);
  spirv::Module& module = builder.module();
  ForEachInBlocks(module, [&](Instruction& instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Instruction& operand = index[instruction[i]];
      if (operand.op != spv::OpUndef || !spirv::IsIdOperand(instruction.op, i)) continue;
      if (const Id value = filler.Constant(operand.type, word)) instruction.operands[i] = value;
    }
    if (instruction.op != spv::OpVariable || instruction.operands.size() > 1) return;
    if (const Id value = filler.InitializerFor(instruction, word)) {
      instruction.operands.push_back(value);
    }
  });
  for (Instruction variable : index.module().globals) {
    if (variable.op != spv::OpVariable || variable.operands.size() > 1) continue;
    if (const Id value = filler.InitializerFor(variable, word)) {
      // It must come after its initializer.
      module.globals.erase(std::ranges::find(module.globals, variable.id, &Instruction::id));
      variable.operands.push_back(value);
      module.globals.push_back(std::move(variable));
    }
  }
}

}  // namespace shadercache::verifier
