#include "compiler/verifier/plan/sources.h"

#include "compiler/spirv/uses.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Instruction;

constexpr uint32_t kWhole = spirv::Index::kWhole;

bool IsOwnMemory(uint32_t storage) {
  return storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate;
}

bool IsMask(spv::Op op) {
  return op == spv::OpBitwiseAnd || (op >= spv::OpUMod && op <= spv::OpSMod);
}

}  // namespace

Sources::Sources(const spirv::Index& index) : index_(index) {
  do {
    changed_ = false;
    for (const spirv::Function& function : index.module().functions) {
      for (const spirv::Block& block : function.blocks) {
        for (const Instruction& instruction : block.body) Visit(function, instruction);
      }
    }
  } while (changed_);
}

std::vector<Source> Sources::Of(Id value) const {
  const Set set = Read({value, kWhole});
  std::vector<Source> sources;
  for (const auto& [source, number] : numbers_) {
    if (set[number]) sources.push_back(source);
  }
  return sources;
}

std::optional<Sources::Origin> Sources::OriginOf(Id id) const {
  if (const auto found = origins_.find(id); found != origins_.end()) return found->second;
  if (index_[id].op != spv::OpVariable || IsOwnMemory(index_[id][0])) return std::nullopt;
  return Origin{id, {index_.Pointee(id)}};
}

// Any array but a buffer's unsized one, or one of descriptors, is a single source.
Sources::Origin Sources::Step(Origin origin, uint64_t position) const {
  const spv::Op op = index_[origin.placed.type].op;
  if (op == spv::OpTypeStruct) {
    origin.placed = PlaceOf(index_, origin.placed, position);
  } else if (op == spv::OpTypeRuntimeArray ||
             (op == spv::OpTypeArray && origin.placed.type == index_.Pointee(origin.variable))) {
    origin.placed = PlaceOf(index_, origin.placed, 0);
  }
  return origin;
}

Sources::Set Sources::SetOf(const Origin& origin) {
  Set set;
  const Id type = origin.placed.type;
  if (index_.Has(type, spv::DecorationOffset, 0)) {
    for (uint64_t i = 0; i < index_.Length(type) && numbers_.size() < set.size(); ++i)
      set |= SetOf(Step(origin, i));
    return set;
  }
  const bool in_buffer =
      index_.Has(index_.StripArrays(index_.Pointee(origin.variable)), spv::DecorationOffset, 0);
  const Source source{origin.variable, origin.placed.offset,
                      in_buffer ? SizeOf(index_, origin.placed) : 0};
  if (numbers_.size() < set.size()) numbers_.try_emplace(source, numbers_.size());
  if (const auto found = numbers_.find(source); found != numbers_.end()) set.set(found->second);
  return set;
}

Sources::Cell Sources::CellBehind(Id pointer) const {
  uint32_t member = kWhole;
  for (; spirv::IsAccessChain(index_[pointer].op); pointer = index_[pointer][0]) {
    const bool of_structure = index_[index_.Pointee(index_[pointer][0])].op == spv::OpTypeStruct;
    member = of_structure ? index_.Value(index_[pointer][1]).value_or(kWhole) : kWhole;
  }
  return {pointer, member};
}

Sources::Set Sources::Read(Cell cell) const {
  Set set;
  for (auto at = sets_.lower_bound({cell.first, 0});
       at != sets_.end() && at->first.first == cell.first; ++at) {
    if (cell.second == kWhole || at->first.second == kWhole || at->first == cell) set |= at->second;
  }
  return set;
}

void Sources::Add(Cell cell, const Set& set) {
  if (set.none()) return;
  Set& known = sets_[cell];
  changed_ = changed_ || (set & ~known).any();
  known |= set;
}

void Sources::Store(Id pointer, Id value) {
  const Cell cell = CellBehind(pointer);
  const std::optional<Origin> origin = OriginOf(value);
  if (!origin || cell.first != pointer || index_.TypeOf(value).op != spv::OpTypeStruct) {
    return Add(cell, Read({value, kWhole}));
  }
  for (uint32_t i = 0; i < index_.Length(index_[value].type); ++i)
    Add({pointer, i}, SetOf(Step(*origin, i)));
}

void Sources::Visit(const spirv::Function& function, const Instruction& instruction) {
  const spv::Op op = instruction.op;
  const Cell result = {instruction.id, kWhole};
  if (op == spv::OpStore || op == spv::OpCopyMemory) return Store(instruction[0], instruction[1]);
  if (op == spv::OpReturnValue) return Add({function.id(), kWhole}, Read({instruction[0], kWhole}));
  if (instruction.id == 0 || (IsMask(op) && index_.Value(instruction[1]))) return;

  const bool narrows = spirv::IsAccessChain(op) || op == spv::OpCompositeExtract;
  if (std::optional<Origin> origin = OriginOf(instruction[0]);
      origin && (narrows || op == spv::OpLoad || op == spv::OpCopyLogical)) {
    for (const uint32_t step : instruction.From(narrows ? 1 : instruction.operands.size())) {
      origin = Step(*origin, op == spv::OpCompositeExtract ? step : index_.Value(step).value_or(0));
    }
    origins_.insert_or_assign(instruction.id, *origin);
    return Add(result, SetOf(*origin));
  }
  if (op == spv::OpLoad) return Add(result, Read(CellBehind(instruction[0])));
  if (op == spv::OpFunctionCall) {
    const std::vector<Instruction>& header = index_.FindFunction(instruction[0])->header;
    for (size_t i = 1; i < header.size(); ++i) {
      const bool is_pointer = index_.TypeOf(instruction[i]).op == spv::OpTypePointer;
      const Cell argument = is_pointer ? CellBehind(instruction[i]) : Cell{instruction[i], kWhole};
      const std::optional<Origin> origin = OriginOf(instruction[i]);
      Add({header[i].id, kWhole}, origin ? SetOf(*origin) : Read(argument));
      if (is_pointer) Add(argument, Read({header[i].id, kWhole}));
    }
    return Add(result, Read({instruction[0], kWhole}));
  }
  for (const Id operand : IdOperands(instruction)) Add(result, Read({operand, kWhole}));
}

}  // namespace shadercache::verifier
