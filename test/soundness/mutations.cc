#include "test/soundness/mutations.h"

#include <algorithm>

#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/uses.h"
#include "test/soundness/near_misses.h"

namespace shadercache::testing {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;

constexpr int kKindsToTry = 64;
constexpr int kPlacesToTry = 24;

bool Writes(spv::Op op) {
  return op == spv::OpStore || op == spv::OpImageWrite || op == spv::OpFunctionCall ||
         op == spv::OpControlBarrier || op == spv::OpEmitVertex || spirv::IsAtomic(op);
}

bool IsMerge(const Instruction& instruction) {
  return instruction.op == spv::OpSelectionMerge || instruction.op == spv::OpLoopMerge;
}

// Where a block's phis and variables end, and where its merge and branch start.
size_t StartOf(Block& block) { return AfterPrologue(block) - block.body.begin(); }
size_t EndOf(const Block& block) {
  return std::min<size_t>(std::ranges::find_if(block.body, IsMerge) - block.body.begin(),
                          block.body.size() - 1);
}

// Changes a copy of a module at one instruction. Each kind of change returns false, with the code
// as it was, if it does not apply there. Some leave the module invalid.
class Mutator {
 public:
  using Change = bool (Mutator::*)();

  Mutator(const spirv::Index& index, verifier::Random& random)
      : index_(index), random_(random), module_(index.module()), builder_(module_) {
    for (size_t function = 0; function < module_.functions.size(); ++function) {
      for (Block& block : module_.functions[function].blocks) {
        for (size_t i = 0; i < block.body.size(); ++i) places_.push_back({function, &block, i});
      }
    }
  }

  std::optional<spirv::Module> Try(Change change) && {
    for (int attempt = 0; attempt < kPlacesToTry && !places_.empty(); ++attempt) {
      place_ = random_.Pick(places_);
      if ((this->*change)()) return std::move(module_);
    }
    return std::nullopt;
  }

  bool Operator() { return ChangeOperation(Here(), random_); }

  bool Constant() {
    return ReplaceOperand([&](Id id) { return NearbyConstant(index_, builder_, id, random_); });
  }

  bool OtherValue() {
    return ReplaceOperand([&](Id id) {
      return PickDominating(
          [&](const Instruction& each) { return each.type == index_[id].type ? each.id : 0; });
    });
  }

  bool Undefined() {
    return ReplaceOperand([&](Id id) -> Id {
      const spv::Op type = index_.TypeOf(id).op;
      const bool is_plain = type >= spv::OpTypeBool && type <= spv::OpTypeVector;
      return is_plain ? builder_.Add(spv::OpUndef, index_[id].type) : 0;
    });
  }

  bool Detour() {
    if (Here().op == spv::OpPhi || Here().op == spv::OpVariable) return false;
    std::vector<Instruction> added;
    spirv::Emitter code(builder_, added);
    if (!ReplaceOperand([&](Id id) { return NearIdentity(index_, code, id, random_); }))
      return false;
    body().insert(body().begin() + std::min(place_.position, EndOf(*place_.block)), added.begin(),
                  added.end());
    return true;
  }

  bool SwappedOperands() {
    const std::vector<size_t> values = ValueOperands();
    if (values.size() < 2) return false;
    Id& a = Here().operands[random_.Pick(values)];
    Id& b = Here().operands[random_.Pick(values)];
    if (a == b || index_[a].type != index_[b].type) return false;
    std::swap(a, b);
    return true;
  }

  bool Swizzle() {
    const spv::Op op = Here().op;
    if (op != spv::OpVectorShuffle && op != spv::OpCompositeExtract && op != spv::OpCompositeInsert)
      return false;
    Here().operands.back() ^= 1;
    return true;
  }

  bool Branch() {
    spirv::Words& operands = Here().operands;
    if (Here().op == spv::OpBranchConditional) {
      std::swap(operands[1], operands[2]);
    } else if (Here().op == spv::OpSwitch && operands.size() > 3) {
      const size_t literal = 2 + 2 * random_.Below(operands.size() / 2 - 1);
      if (random_.Below(2) == 0) {
        std::swap(operands[literal + 1], operands[1]);
        return true;
      }
      for (size_t i = 2; i < operands.size(); i += 2) {
        if (operands[i] == operands[literal] + 1) return false;
      }
      ++operands[literal];
    } else {
      return false;
    }
    return true;
  }

  // A break, a continue or a fallthrough in place of another way on.
  bool Jump() {
    if (Here().op != spv::OpBranch) return false;
    const Id target = PickDominating([&](const Instruction& each) {
      if (each.op == spv::OpLoopMerge) return each[random_.Below(2)];
      if (each.op == spv::OpSwitch) return each.operands.back();
      return each.op == spv::OpSelectionMerge ? each[0] : 0;
    });
    return target != 0 && std::exchange(Here().operands[0], target) != target;
  }

  bool DroppedWrite() {
    if (!Writes(Here().op)) return false;
    if (Here().id == 0) {
      body().erase(body().begin() + place_.position);
    } else {
      Here() = {spv::OpUndef, Here().type, Here().id};
    }
    return true;
  }

  bool RepeatedWrite() {
    if (!Writes(Here().op)) return false;
    Instruction copy = Here();
    if (copy.id != 0) copy.id = builder_.NewId();
    InsertLater(std::move(copy));
    return true;
  }

  bool LateWrite() {
    if (!Writes(Here().op) || Here().id != 0) return false;
    Instruction write = std::move(Here());
    body().erase(body().begin() + place_.position);
    InsertLater(std::move(write));
    return true;
  }

  // What was loaded or stored earlier, in place of a load.
  bool StaleLoad() {
    if (Here().op != spv::OpLoad) return false;
    const Id earlier = PickDominating([&](const Instruction& each) -> Id {
      if (each.op != spv::OpLoad && each.op != spv::OpStore) return 0;
      const Instruction& there = index_[each[0]];
      const Instruction& here = index_[Here()[0]];
      if (there.type != here.type ||
          (there.op == spv::OpVariable ? there.id != here.id : there[0] != here[0]))
        return 0;
      return each.op == spv::OpLoad ? each.id : each[1];
    });
    if (earlier != 0) Here() = {spv::OpCopyObject, Here().type, Here().id, {earlier}};
    return earlier != 0;
  }

  // A load, a sample or anything else is done again where its result is used.
  bool Recomputed() {
    if (Here().op == spv::OpPhi || Here().op == spv::OpVariable) return false;
    Instruction again;
    if (!ReplaceOperand([&](Id id) -> Id {
          again = index_[id];
          const bool reads = again.op == spv::OpLoad || spirv::ImageOperandsPosition(again.op) != 0;
          return reads || Writes(again.op) ? again.id = builder_.NewId() : 0;
        })) {
      return false;
    }
    body().insert(body().begin() + std::min(place_.position, EndOf(*place_.block)), again);
    return true;
  }

  // The start of a block runs before the branch to it.
  bool Hoisted() {
    const spirv::Words before = Flow().Predecessors(place_.block->label);
    const size_t start = StartOf(*place_.block);
    if (before.empty() || place_.position < start || place_.position >= EndOf(*place_.block))
      return false;
    Block& target = BlockOf(before[0]);
    if (&target == place_.block) return false;
    const auto first = body().begin() + start;
    const auto last = body().begin() + place_.position + 1;
    target.body.insert(target.body.begin() + EndOf(target), first, last);
    body().erase(first, last);
    return true;
  }

  // The end of a block runs on only one of the ways out of it.
  bool Sunk() {
    const size_t end = EndOf(*place_.block);
    Block* const target = PickSuccessor();
    if (target == nullptr || place_.position < StartOf(*place_.block) || place_.position >= end)
      return false;
    const auto first = body().begin() + place_.position;
    const auto last = body().begin() + end;
    std::vector<Instruction> moved(first, last);
    // The branch may need what the last of them computes, so they are copied and only writes move.
    for (Instruction& each : moved) {
      if (each.id == 0) continue;
      const Id old = std::exchange(each.id, builder_.NewId());
      for (Instruction& user : moved) {
        for (size_t i = 0; i < user.operands.size(); ++i) {
          if (user[i] == old && spirv::IsIdOperand(user.op, i)) user.operands[i] = each.id;
        }
      }
    }
    const auto only_writes = [](const Instruction& each) {
      return each.id == 0 && Writes(each.op);
    };
    if (std::none_of(first, last, only_writes)) return false;
    body().erase(std::remove_if(first, last, only_writes), last);
    target->body.insert(target->body.begin() + StartOf(*target), moved.begin(), moved.end());
    return true;
  }

 private:
  struct Place {
    size_t function = 0;
    Block* block = nullptr;
    size_t position = 0;
  };

  std::vector<Instruction>& body() { return place_.block->body; }
  Instruction& Here() { return body()[place_.position]; }
  const spirv::Function& Original() const { return index_.module().functions[place_.function]; }
  spirv::ControlFlow Flow() const { return {index_, Original()}; }

  Block& BlockOf(Id label) {
    return *std::ranges::find(module_.functions[place_.function].blocks, label, &Block::label);
  }

  // Null if there is no other block to go to.
  Block* PickSuccessor() {
    const spirv::Words after = Flow().Successors(place_.block->label);
    Block* const block = after.empty() ? nullptr : &BlockOf(random_.Pick(after));
    return block == place_.block ? nullptr : block;
  }

  void InsertLater(Instruction instruction) {
    if (Block* const next = PickSuccessor(); next != nullptr && random_.Below(3) == 0) {
      next->body.insert(next->body.begin() + StartOf(*next), std::move(instruction));
      return;
    }
    const size_t end = EndOf(*place_.block);
    const size_t position = std::min<size_t>(place_.position + 1 + random_.Below(12), end);
    body().insert(body().begin() + position, std::move(instruction));
  }

  std::vector<size_t> ValueOperands() {
    std::vector<size_t> values;
    for (size_t i = 0; i < Here().operands.size(); ++i) {
      const Instruction& operand = index_[Here()[i]];
      if (spirv::IsIdOperand(Here().op, i) && operand.type != 0 && operand.op != spv::OpFunction)
        values.push_back(i);
    }
    return values;
  }

  template <typename Replacement>
  bool ReplaceOperand(Replacement replacement) {
    const std::vector<size_t> values = ValueOperands();
    if (values.empty()) return false;
    const size_t operand = random_.Pick(values);
    const Id other = replacement(Here()[operand]);
    return other != 0 && std::exchange(Here().operands[operand], other) != other;
  }

  // One of the ids other than 0 that `choose` gives for the variables and instructions that always
  // come before this one, and mostly one of the latest.
  template <typename Choose>
  Id PickDominating(Choose choose) {
    std::vector<Id> ids;
    const auto consider = [&](const Instruction& each) {
      if (const Id id = choose(each)) ids.push_back(id);
    };
    for (const Instruction& global : index_.module().globals) {
      if (global.op == spv::OpVariable) consider(global);
    }
    const spirv::ControlFlow flow = Flow();
    for (const Block& block : Original().blocks) {
      const bool is_own = block.label == place_.block->label;
      if (!flow.Dominates(block.label, place_.block->label)) continue;
      std::for_each_n(block.body.begin(), is_own ? place_.position : block.body.size(), consider);
    }
    if (ids.empty()) return 0;
    const size_t reach = random_.Below(2) == 0 ? std::min<size_t>(ids.size(), 3) : ids.size();
    return ids[ids.size() - 1 - random_.Below(reach)];
  }

  const spirv::Index& index_;
  verifier::Random& random_;
  spirv::Module module_;
  spirv::Builder builder_;
  std::vector<Place> places_;
  Place place_;
};

constexpr std::pair<const char*, Mutator::Change> kKinds[] = {
    {"operator", &Mutator::Operator},
    {"constant", &Mutator::Constant},
    {"other value", &Mutator::OtherValue},
    {"undefined value", &Mutator::Undefined},
    {"detour", &Mutator::Detour},
    {"swapped operands", &Mutator::SwappedOperands},
    {"swizzle", &Mutator::Swizzle},
    {"branch", &Mutator::Branch},
    {"jump", &Mutator::Jump},
    {"dropped write", &Mutator::DroppedWrite},
    {"repeated write", &Mutator::RepeatedWrite},
    {"late write", &Mutator::LateWrite},
    {"stale load", &Mutator::StaleLoad},
    {"recomputed", &Mutator::Recomputed},
    {"hoisted", &Mutator::Hoisted},
    {"sunk", &Mutator::Sunk}};

}  // namespace

std::optional<Mutant> Mutate(const spirv::Module& module, Toolchain& validator,
                             verifier::Random& random) {
  const spirv::Index index(module);
  const std::string original = Serialize(module);
  for (int attempt = 0; attempt < kKindsToTry; ++attempt) {
    const auto [kind, change] = random.Pick(kKinds);
    std::optional<spirv::Module> mutant = Mutator(index, random).Try(change);
    if (!mutant) continue;
    const std::string bytes = Serialize(*mutant);
    if (bytes != original &&
        validator.Validate(bytes, {TargetEnv::kVulkan13, BlockLayout::kScalar}).ok()) {
      return Mutant{kind, *std::move(mutant)};
    }
  }
  return std::nullopt;
}

}  // namespace shadercache::testing
