#include "compiler/verifier/plan/hints.h"

#include "compiler/spirv/layout.h"
#include "compiler/spirv/uses.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Instruction;

class HintFinder {
 public:
  explicit HintFinder(const spirv::Index& index) : index_(index) {}

  std::map<Id, Hints> Find() {
    ForEachInBlocks(index_.module(), [&](const Instruction& instruction) { Visit(instruction); });
    return std::move(hints_);
  }

 private:
  // Where in a buffer a pointer points, or a value came from.
  struct Origin {
    Id variable;
    spirv::Placed placed;
  };

  std::optional<Origin> OriginOf(Id id) const {
    if (const auto found = origins_.find(id); found != origins_.end()) return found->second;
    const Instruction& variable = index_[id];
    if (variable.op != spv::OpVariable || !index_.Has(index_.Pointee(id), spv::DecorationOffset, 0))
      return std::nullopt;
    return Origin{id, {index_.Pointee(id)}};
  }

  void Note(Id value, std::optional<uint64_t> constant) {
    const std::optional<Origin> origin = OriginOf(value);
    if (origin && constant) hints_[origin->variable][origin->placed.offset].push_back(*constant);
  }

  void Visit(const Instruction& instruction) {
    const spv::Op op = instruction.op;
    std::optional<Origin> origin = OriginOf(instruction[op == spv::OpStore ? 1 : 0]);
    if ((op >= spv::OpIEqual && op <= spv::OpFUnordGreaterThanEqual) || op == spv::OpBitwiseAnd) {
      Note(instruction[0], index_.Value(instruction[1]));
      Note(instruction[1], index_.Value(instruction[0]));
    } else if (op == spv::OpSwitch) {
      for (size_t i = 2; i < instruction.operands.size(); i += 2)
        Note(instruction[0], instruction[i]);
    } else if (origin && (op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain ||
                          op == spv::OpCompositeExtract)) {
      for (const uint32_t step : instruction.From(1)) {
        origin->placed =
            PlaceOf(index_, origin->placed,
                    op == spv::OpCompositeExtract ? step : index_.Value(step).value_or(0));
      }
      origins_.insert_or_assign(instruction.id, *origin);
    } else if (origin && (op == spv::OpLoad || op == spv::OpBitcast || op == spv::OpCopyObject)) {
      origins_.insert_or_assign(instruction.id, *origin);
    } else if (origin && op == spv::OpStore && index_[instruction[0]].op == spv::OpVariable) {
      origins_.insert_or_assign(instruction[0], *origin);
    }
  }

  const spirv::Index& index_;
  absl::flat_hash_map<Id, Origin> origins_;
  std::map<Id, Hints> hints_;
};

}  // namespace

std::map<Id, Hints> FindHints(const spirv::Index& index) { return HintFinder(index).Find(); }

}  // namespace shadercache::verifier
