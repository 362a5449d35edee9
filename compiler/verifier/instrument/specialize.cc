#include "compiler/verifier/instrument/specialize.h"

#include <algorithm>
#include <bit>
#include <map>

#include "compiler/spirv/index.h"
#include "compiler/spirv/uses.h"
#include "compiler/verifier/trials/random.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Instruction;

// What the modules do with a specialization constant.
struct Uses {
  // It sizes an array in a buffer or an interface, whose layout other values could break.
  bool fixed = false;
  // It sizes a workgroup, or another array.
  bool sizes = false;
  // What it is compared with, or switched on.
  std::vector<uint32_t> labels;
};

// By constant id.
using UsesById = std::map<uint32_t, Uses>;

// Sets a flag for the specialization constants that `constants` depend on.
void Mark(const spirv::Index& index, spirv::IdSet constants, bool Uses::* flag, UsesById& uses) {
  const std::vector<Instruction>& globals = index.module().globals;
  // What a constant or a type depends on comes before it.
  for (size_t i = globals.size(); i-- > 0;) {
    const Instruction& global = globals[i];
    if (global.id == 0 || !constants.contains(global.id)) continue;
    if (const auto id = index.Decoration(global.id, spv::DecorationSpecId)) uses[*id].*flag = true;
    if (global.op == spv::OpSpecConstantOp)
      constants.insert(global.operands.begin() + 1, global.operands.end());
    if (global.op == spv::OpSpecConstantComposite || global.op == spv::OpTypeArray ||
        global.op == spv::OpTypeStruct || global.op == spv::OpTypeRuntimeArray) {
      constants.insert(global.operands.begin(), global.operands.end());
    }
  }
}

void FindUses(const spirv::Module& module, UsesById& uses) {
  const spirv::Index index(module);
  const auto note_label = [&](Id constant, std::optional<uint64_t> label) {
    const std::optional<uint32_t> id = index.Decoration(constant, spv::DecorationSpecId);
    if (id && label && std::ranges::count(uses[*id].labels, *label) == 0)
      uses[*id].labels.push_back(*label);
  };
  const auto note_comparison = [&](uint32_t op, Id a, Id b) {
    if (op < spv::OpIEqual || op > spv::OpSLessThanEqual) return;
    note_label(a, index.Value(b));
    note_label(b, index.Value(a));
  };
  spirv::IdSet sizes;
  spirv::IdSet outside_types;
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpExecutionModeId)
      sizes.insert(global.operands.begin() + 2, global.operands.end());
    if (global.op == spv::OpTypeArray ||
        index.Decoration(global.id, spv::DecorationBuiltIn) == spv::BuiltInWorkgroupSize) {
      sizes.insert(global.id);
    }
    if (global.op == spv::OpTypePointer && global[0] != spv::StorageClassFunction &&
        global[0] != spv::StorageClassPrivate && global[0] != spv::StorageClassWorkgroup) {
      outside_types.insert(global[1]);
    }
    if (global.op == spv::OpSpecConstantOp) note_comparison(global[0], global[1], global[2]);
  }
  ForEachInBlocks(module, [&](const Instruction& each) {
    note_comparison(each.op, each[0], each[1]);
    for (size_t i = 2; each.op == spv::OpSwitch && i < each.operands.size(); i += 2)
      note_label(each[0], each[i]);
  });
  Mark(index, sizes, &Uses::sizes, uses);
  Mark(index, outside_types, &Uses::fixed, uses);
}

// The first set flips every flag, the next two every other one, and the rest any.
bool Flips(uint32_t constant_id, uint32_t number) {
  if (number <= 3) return number == 1 || constant_id % 2 == number % 2;
  return Random(uint64_t{constant_id} << 32 | number).Below(2) == 0;
}

uint32_t OtherInteger(uint32_t value, const Uses& uses, uint32_t number) {
  // A size of 1 is mostly a placeholder. The second set keeps sizes, in case larger ones do not
  // fit.
  if (uses.sizes) return number == 2 ? value : value <= 1 ? 8 : 2 * value;
  std::vector<uint32_t> values = {value ^ 1, value ^ 2};
  for (const uint32_t label : uses.labels) {
    if (label != value && std::ranges::count(values, label) == 0) values.push_back(label);
  }
  return values[(number - 1) % values.size()];
}

bool Apply(spirv::Module& module, UsesById& uses, uint32_t number) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  for (Instruction& constant : module.globals) {
    const std::optional<uint32_t> id = index.Decoration(constant.id, spv::DecorationSpecId);
    if (!id || uses[*id].fixed) continue;
    const Instruction& type = index[constant.type];
    if (type.op == spv::OpTypeBool && Flips(*id, number)) {
      constant.op = constant.op == spv::OpSpecConstantTrue ? spv::OpSpecConstantFalse
                                                           : spv::OpSpecConstantTrue;
    } else if (type.op == spv::OpTypeFloat && type[0] == 32 && number <= 2) {
      constant.operands[0] =
          std::bit_cast<uint32_t>(std::bit_cast<float>(constant[0]) * 1.25F + 0.375F * number);
    } else if (type.op == spv::OpTypeInt) {
      constant.operands[0] = OtherInteger(constant[0], uses[*id], number);
    }
  }
  const spirv::Index specialized(module);
  return std::ranges::all_of(module.globals, [&](const Instruction& array) {
    constexpr uint64_t kLongest = 1 << 24;
    return array.op != spv::OpTypeArray || specialized.Length(array.id) - 1 < kLongest;
  });
}

}  // namespace

bool Specialize(spirv::Module& reference, spirv::Module& candidate, uint32_t number) {
  UsesById uses;
  FindUses(reference, uses);
  FindUses(candidate, uses);
  return Apply(candidate, uses, number) && Apply(reference, uses, number);
}

}  // namespace shadercache::verifier
