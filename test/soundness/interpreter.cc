#include "test/soundness/interpreter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "test/soundness/scalar_operations.h"

namespace shadercache::testing {
namespace {

using spirv::Id;
using spirv::Instruction;

// Every value is a row of words, and a pointer is the position of one in memory.
constexpr uint32_t kOutOfBounds = ~0U;
constexpr uint32_t kVolatileBinding = 3;

struct Facts {
  const Instruction* definition = nullptr;
  const spirv::Block* block = nullptr;
  const spirv::Function* function = nullptr;
  // In words, of a type or a value.
  uint32_t size = 0;
  uint32_t first_register = 0;
  uint32_t address = 0;
  uint32_t binding = kBuffers;
  uint32_t spec_id = ~0U;
};

uint32_t Scrambled(uint32_t word) {
  word = (word ^ word >> 15) * 0x2c1b3c6d;
  return word ^ word >> 13;
}

bool IsOpen(Word word) { return word.undefined != 0; }

// Those of a result, given its operands'. It follows masks and shifts bit by bit, so that a prover
// which takes `undefined & 3` for any word is caught.
uint32_t OpenBits(spv::Op op, const std::array<Word, 3>& in) {
  if (std::ranges::none_of(in, IsOpen)) return 0;
  const Word a = in[0];
  const Word b = in[1];
  const uint32_t either = a.undefined | b.undefined;
  switch (op) {
    case spv::OpBitcast:
    case spv::OpNot:
    case spv::OpBitwiseXor:
      return either;
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd:
      return either & (a.bits | a.undefined) & (b.bits | b.undefined);
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr:
      return either & (~a.bits | a.undefined) & (~b.bits | b.undefined);
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic:
      return IsOpen(b) ? ~0U : ApplyCore(op, a.undefined, b.bits).bits;
    case spv::OpIMul:
      return (a.bits | a.undefined) == 0 || (b.bits | b.undefined) == 0 ? 0 : ~0U;
    default:
      return op >= spv::OpLogicalEqual && op <= spv::OpFUnordGreaterThanEqual ? 1 : ~0U;
  }
}

}  // namespace

class Interpreter::Machine {
 public:
  explicit Machine(const spirv::Module& module) : facts_(module.bound) {
    for (const Instruction& global : module.globals) {
      if (global.op == spv::OpEntryPoint) entry_ = global[1];
      if (global.op == spv::OpDecorate && global[1] == spv::DecorationBinding)
        facts_[global[0]].binding = global[2];
      if (global.op == spv::OpDecorate && global[1] == spv::DecorationSpecId)
        facts_[global[0]].spec_id = global[2];
      Allocate(global);
      if (global.type != 0) globals_.push_back(&global);
    }
    for (const spirv::Function& function : module.functions) {
      facts_[function.id()].function = &function;
      for (const Instruction& each : function.header) Allocate(each);
      for (const spirv::Block& block : function.blocks) {
        facts_[block.label].block = &block;
        for (const Instruction& each : block.body) Allocate(each);
      }
    }
  }

  Run Execute(const Input& input, uint64_t max_steps) {
    input_ = &input;
    max_steps_ = max_steps;
    junk_ = input.junk;
    run_ = {};
    events_.clear();
    for (size_t i = 0; i < input.words.size(); ++i) memory_[i] = {input.words[i]};
    for (const Instruction* global : globals_) Step(*global);
    Call(entry_, nullptr);
    run_.observed.assign(memory_.begin(), memory_.begin() + input.words.size());
    if (run_.ending == Run::kReturned) ObserveOutputs();
    run_.observed.insert(run_.observed.end(), events_.begin(), events_.end());
    return std::move(run_);
  }

 private:
  const Instruction& Definition(Id id) const { return *facts_[id].definition; }
  Id PointeeOf(Id pointer) const { return Definition(Definition(pointer).type)[1]; }
  uint32_t SizeOf(Id id) const { return facts_[id].size; }
  Word* At(Id value) { return &registers_[facts_[value].first_register]; }
  bool running() const { return run_.ending == Run::kReturned; }

  uint32_t LengthOf(const Instruction& type) const {
    if (type.op == spv::OpTypeStruct) return type.operands.size();
    return type.op == spv::OpTypeVector ? type[1] : Definition(type[1])[0];
  }

  void Allocate(const Instruction& instruction) {
    if (instruction.id == 0) return;
    Facts& facts = facts_[instruction.id];
    facts.definition = &instruction;
    if (instruction.op == spv::OpTypeStruct) {
      for (const Id member : instruction.operands) facts.size += SizeOf(member);
    } else if (instruction.op == spv::OpTypeVector || instruction.op == spv::OpTypeArray) {
      facts.size = LengthOf(instruction) * SizeOf(instruction[0]);
    } else {
      facts.size = instruction.type == 0 ? 1 : SizeOf(instruction.type);
    }
    if (instruction.type == 0) return;
    facts.first_register = registers_.size();
    registers_.resize(registers_.size() + facts.size);
    // Functions do not recurse, so each variable can have one place.
    if (instruction.op != spv::OpVariable || facts.binding != kBuffers) return;
    facts.address = memory_.size();
    memory_.resize(memory_.size() + SizeOf(PointeeOf(instruction.id)));
  }

  // Moves `type` to its part at `position`, and returns that part's offset.
  uint32_t Descend(Id& type, uint32_t position) const {
    const Instruction& whole = Definition(type);
    if (whole.op != spv::OpTypeStruct) return position * SizeOf(type = whole[0]);
    uint32_t offset = 0;
    for (uint32_t i = 0; i < position; ++i) offset += SizeOf(whole[i]);
    type = whole[position];
    return offset;
  }

  uint32_t OffsetIn(Id composite, std::span<const uint32_t> positions) const {
    Id type = Definition(composite).type;
    uint32_t offset = 0;
    for (const uint32_t position : positions) offset += Descend(type, position);
    return offset;
  }

  void FillWithJunk(Id type, Word* words) {
    const Instruction& definition = Definition(type);
    if (definition.op == spv::OpTypeStruct || SizeOf(type) > 1) {
      for (uint32_t i = 0; i < LengthOf(definition); ++i) {
        Id part = type;
        const uint32_t offset = Descend(part, i);
        FillWithJunk(part, words + offset);
      }
      return;
    }
    const uint32_t junk = Scrambled(++junk_);
    const uint32_t mask = definition.op == spv::OpTypeBool ? 1 : ~0U;
    *words = {junk & mask, mask};
  }

  // For a value that decides what happens next.
  uint32_t Decide(Id value) {
    run_.arbitrary |= IsOpen(*At(value));
    return At(value)->bits;
  }

  // Null, and the end of the run, if the pointer is out of bounds.
  Word* Behind(Id pointer) {
    if (At(pointer)->bits != kOutOfBounds) return &memory_[At(pointer)->bits];
    run_.ending = Run::kUndefinedBehaviour;
    return nullptr;
  }

  void ObserveOutputs() {
    for (const Instruction* global : globals_) {
      if (global->op != spv::OpVariable || (*global)[0] != spv::StorageClassOutput) continue;
      const Word* first = &memory_[facts_[global->id].address];
      run_.observed.insert(run_.observed.end(), first, first + SizeOf(PointeeOf(global->id)));
    }
  }

  void Record(spv::Op op, Id pointer, Word value) {
    events_.insert(events_.end(), {Word{op}, *At(pointer), value});
  }

  void Declare(const Instruction& variable) {
    const Facts& facts = facts_[variable.id];
    if (facts.binding != kBuffers) {
      const uint32_t buffer = input_->aliased && facts.binding == 2 ? 1 : facts.binding;
      *At(variable.id) = {buffer * kBufferWords};
      return;
    }
    *At(variable.id) = {facts.address};
    if (variable[1] == 0) return FillWithJunk(PointeeOf(variable.id), &memory_[facts.address]);
    std::copy_n(At(variable[1]), SizeOf(variable[1]), &memory_[facts.address]);
  }

  void Chain(const Instruction& chain) {
    uint32_t address = At(chain[0])->bits;
    Id type = PointeeOf(chain[0]);
    for (const Id index : chain.From(1)) {
      const uint32_t position = Decide(index);
      if (position >= LengthOf(Definition(type))) address = kOutOfBounds;
      if (address == kOutOfBounds) break;
      address += Descend(type, position);
    }
    *At(chain.id) = {address};
  }

  void Access(const Instruction& access) {
    Word* const memory = Behind(access[0]);
    if (memory == nullptr) return;
    const bool loads = access.op == spv::OpLoad;
    if (At(access[0])->bits / kBufferWords == kVolatileBinding) {
      Record(access.op, access[0], loads ? Word() : *At(access[1]));
      if (loads && input_->contended) memory->bits = Scrambled(memory->bits + 1) % 8;
    }
    loads ? std::copy_n(memory, SizeOf(access.id), At(access.id))
          : std::copy_n(At(access[1]), SizeOf(access[1]), memory);
  }

  void Atomic(const Instruction& atomic) {
    Word* const memory = Behind(atomic[0]);
    if (memory == nullptr) return;
    const Word before = *At(atomic.id) = *memory;
    const bool compares = atomic.op == spv::OpAtomicCompareExchange;
    const Word value = *At(atomic[compares ? 4 : 3]);
    Record(atomic.op, atomic[0], value);
    if (compares) {
      const Word expected = *At(atomic[5]);
      *memory = before.bits == expected.bits ? value : before;
      if (IsOpen(before) || IsOpen(expected)) memory->undefined = ~0U;
    } else {
      *memory = {ApplyCore(atomic.op, before.bits, value.bits).bits,
                 IsOpen(before) || IsOpen(value) ? ~0U : 0};
    }
  }

  // Other invocations run the same code, so workgroup memory shows only through this one's loads.
  // What it finds there after a barrier is made to depend on what it left there before.
  void Barrier() {
    events_.push_back({spv::OpControlBarrier});
    for (const Instruction* global : globals_) {
      if (!input_->contended || global->op != spv::OpVariable ||
          (*global)[0] != spv::StorageClassWorkgroup) {
        continue;
      }
      for (Word& word :
           std::span(memory_).subspan(facts_[global->id].address, SizeOf(PointeeOf(global->id))))
        word = {Scrambled(word.bits + 1), IsOpen(word) ? ~0U : 0};
    }
  }

  void NoteFloat(Id value, uint32_t component) {
    if (Definition(Definition(value).type).op != spv::OpTypeFloat) return;
    const uint32_t bits = At(value)[component].bits;
    run_.met_special_float |= bits != 0 && !std::isnormal(std::bit_cast<float>(bits));
  }

  void Compute(const Instruction& instruction) {
    const bool extended = instruction.op == spv::OpExtInst;
    const std::span<const Id> operands = instruction.From(extended ? 2 : 0);
    for (uint32_t i = 0; i < SizeOf(instruction.id); ++i) {
      std::array<Word, 3> in{};
      for (size_t k = 0; k < std::min(operands.size(), in.size()); ++k) {
        in[k] = At(operands[k])[i];
        NoteFloat(operands[k], i);
      }
      const ScalarResult result =
          extended ? ApplyExtended(instruction[1], in[0].bits, in[1].bits, in[2].bits)
                   : ApplyCore(instruction.op, in[0].bits, in[1].bits);
      if (instruction.op >= spv::OpUDiv && instruction.op <= spv::OpSMod)
        run_.arbitrary |= IsOpen(in[1]) || (IsOpen(in[0]) && in[1].bits == ~0U);
      if (result.kind == ScalarResult::kUndefinedBehaviour) run_.ending = Run::kUndefinedBehaviour;
      At(instruction.id)[i] = {
          result.bits, result.kind == ScalarResult::kDefined ? OpenBits(instruction.op, in) : ~0U};
      NoteFloat(instruction.id, i);
    }
  }

  void Select(const Instruction& select) {
    for (uint32_t i = 0; i < SizeOf(select.id); ++i) {
      const Word condition = At(select[0])[SizeOf(select[0]) == 1 ? 0 : i];
      const Word chosen = At(select[condition.bits != 0 ? 1 : 2])[i];
      const Word other = At(select[condition.bits != 0 ? 2 : 1])[i];
      const uint32_t by_choice =
          IsOpen(condition) ? other.undefined | (chosen.bits ^ other.bits) : 0;
      At(select.id)[i] = {chosen.bits, chosen.undefined | by_choice};
    }
  }

  void Shuffle(const Instruction& shuffle) {
    Word* result = At(shuffle.id);
    for (const uint32_t from : shuffle.From(2)) {
      const uint32_t size = SizeOf(shuffle[0]);
      if (from == ~0U) {
        FillWithJunk(Definition(shuffle.type)[0], result++);
      } else {
        *result++ = from < size ? At(shuffle[0])[from] : At(shuffle[1])[from - size];
      }
    }
  }

  void AccessComponent(const Instruction& access) {
    const bool inserts = access.op == spv::OpVectorInsertDynamic;
    const uint32_t position = Decide(access[inserts ? 2 : 1]);
    if (position >= SizeOf(access[0])) {
      run_.ending = Run::kUndefinedBehaviour;
    } else if (inserts) {
      std::copy_n(At(access[0]), SizeOf(access.id), At(access.id));
      At(access.id)[position] = *At(access[1]);
    } else {
      *At(access.id) = At(access[0])[position];
    }
  }

  void Specialize(const Instruction& constant) {
    const uint32_t number = facts_[constant.id].spec_id;
    const bool is_flag = constant.op != spv::OpSpecConstant;
    uint32_t value =
        is_flag ? static_cast<uint32_t>(constant.op == spv::OpSpecConstantTrue) : constant[0];
    if (number < input_->specialization.size()) value = input_->specialization[number];
    *At(constant.id) = {is_flag ? value & 1 : value};
  }

  // Any instruction but a phi or the end of a block.
  void Step(const Instruction& step) {
    Word* result = At(step.id);
    const uint32_t size = SizeOf(step.id);
    switch (step.op) {
      case spv::OpNop:
      case spv::OpSelectionMerge:
      case spv::OpLoopMerge:
        return;
      case spv::OpUndef:
        return FillWithJunk(step.type, result);
      case spv::OpConstant:
      case spv::OpConstantTrue:
      case spv::OpConstantFalse:
      case spv::OpConstantNull:
        std::fill_n(result, size, Word{step.op == spv::OpConstantTrue ? 1 : step[0]});
        return;
      case spv::OpSpecConstant:
      case spv::OpSpecConstantTrue:
      case spv::OpSpecConstantFalse:
        return Specialize(step);
      case spv::OpSpecConstantOp:
        return Step({static_cast<spv::Op>(step[0]), step.type, step.id,
                     spirv::Words(step.operands.begin() + 1, step.operands.end())});
      case spv::OpConstantComposite:
      case spv::OpSpecConstantComposite:
      case spv::OpCompositeConstruct:
      case spv::OpCopyObject:
        for (const Id part : step.operands) result = std::copy_n(At(part), SizeOf(part), result);
        return;
      case spv::OpCompositeExtract:
        std::copy_n(At(step[0]) + OffsetIn(step[0], step.From(1)), size, result);
        return;
      case spv::OpCompositeInsert:
        std::copy_n(At(step[1]), size, result);
        std::copy_n(At(step[0]), SizeOf(step[0]), result + OffsetIn(step[1], step.From(2)));
        return;
      case spv::OpAny:
      case spv::OpAll: {
        const std::span flags(At(step[0]), SizeOf(step[0]));
        const size_t set = std::ranges::count(flags, 1, &Word::bits);
        *result = {set >= (step.op == spv::OpAny ? 1 : flags.size()) ? 1U : 0U,
                   std::ranges::any_of(flags, IsOpen) ? 1U : 0U};
        return;
      }
      case spv::OpVectorShuffle:
        return Shuffle(step);
      case spv::OpVectorExtractDynamic:
      case spv::OpVectorInsertDynamic:
        return AccessComponent(step);
      case spv::OpSelect:
        return Select(step);
      case spv::OpVariable:
        return Declare(step);
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain:
        return Chain(step);
      case spv::OpLoad:
      case spv::OpStore:
        return Access(step);
      case spv::OpControlBarrier:
        return Barrier();
      case spv::OpFunctionCall:
        for (size_t i = 1; i < step.operands.size(); ++i)
          std::copy_n(At(step[i]), SizeOf(step[i]), At(facts_[step[0]].function->header[i].id));
        return Call(step[0], result);
      default:
        return step.op >= spv::OpAtomicExchange && step.op <= spv::OpAtomicXor ? Atomic(step)
                                                                               : Compute(step);
    }
  }

  // All phis read before any is written. Returns how many there are.
  size_t TakePhis(const spirv::Block& block, Id from) {
    incoming_.clear();
    size_t count = 0;
    for (; block.body[count].op == spv::OpPhi; ++count) {
      const Instruction& phi = block.body[count];
      size_t at = 0;
      while (phi.operands.at(at + 1) != from) at += 2;
      incoming_.insert(incoming_.end(), At(phi[at]), At(phi[at]) + SizeOf(phi.id));
    }
    const Word* value = incoming_.data();
    for (const Instruction& phi : std::span(block.body).first(count)) {
      std::copy_n(value, SizeOf(phi.id), At(phi.id));
      value += SizeOf(phi.id);
    }
    return count;
  }

  // Returns the next block, or 0 to leave the function.
  Id Leave(const Instruction& end, Word* result) {
    switch (end.op) {
      case spv::OpBranch:
        return end[0];
      case spv::OpBranchConditional:
        return end[Decide(end[0]) != 0 ? 1 : 2];
      case spv::OpSwitch:
        for (size_t i = 2; i < end.operands.size(); i += 2) {
          if (end[i] == Decide(end[0])) return end[i + 1];
        }
        return end[1];
      case spv::OpReturnValue:
        std::copy_n(At(end[0]), SizeOf(end[0]), result);
        return 0;
      case spv::OpReturn:
        return 0;
      default:
        run_.ending = end.op == spv::OpUnreachable ? Run::kUndefinedBehaviour : Run::kDiscarded;
        return 0;
    }
  }

  void Call(Id function, Word* result) {
    Id from = 0;
    for (Id label = facts_[function].function->blocks[0].label; label != 0 && running();) {
      const spirv::Block& block = *facts_[label].block;
      for (size_t i = TakePhis(block, from); i + 1 < block.body.size() && running(); ++i)
        Step(block.body[i]);
      run_.steps += block.body.size();
      if (running() && run_.steps > max_steps_) run_.ending = Run::kOutOfSteps;
      if (running()) from = std::exchange(label, Leave(block.body.back(), result));
    }
  }

  std::vector<Facts> facts_;
  std::vector<const Instruction*> globals_;
  Id entry_ = 0;
  std::vector<Word> registers_{1};
  std::vector<Word> memory_{size_t{kBuffers} * kBufferWords};

  const Input* input_ = nullptr;
  uint64_t max_steps_ = 0;
  uint32_t junk_ = 0;
  Run run_;
  std::vector<Word> events_;
  std::vector<Word> incoming_;
};

Interpreter::Interpreter(const spirv::Module& module)
    : machine_(std::make_unique<Machine>(module)) {}
Interpreter::~Interpreter() = default;

Run Interpreter::Execute(const Input& input, uint64_t max_steps) {
  return machine_->Execute(input, max_steps);
}

}  // namespace shadercache::testing
