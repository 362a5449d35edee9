#include "compiler/prover/module/program.h"

#include <algorithm>

#include "compiler/prover/module/opcodes.h"
#include "compiler/spirv/uses.h"

namespace shadercache::prover {
namespace {

constexpr uint32_t kWhole = spirv::Index::kWhole;

Marks MarkOf(uint32_t decoration) {
  switch (decoration) {
    case spv::DecorationRelaxedPrecision:
      return kRelaxed;
    case spv::DecorationNonUniform:
      return kNonUniform;
    case spv::DecorationNoContraction:
      return kNoContraction;
    case spv::DecorationCoherent:
      return kCoherent;
    case spv::DecorationVolatile:
      return kVolatile;
    case spv::DecorationAliased:
    case spv::DecorationAliasedPointer:
      return kAliased;
    case spv::DecorationNonWritable:
      return kNonWritable;
    // These three are only for reflection.
    case spv::DecorationCounterBuffer:
    case spv::DecorationUserSemantic:
    case spv::DecorationUserTypeGOOGLE:
      return 0;
    default:
      return kOtherDecoration;
  }
}

bool LacksResult(const Instruction& instruction) {
  return instruction.id == 0 && Lookup(instruction.op).result_words > 0;
}

std::optional<spirv::Module> WithResults(const spirv::Module& module) {
  bool lacks = std::ranges::any_of(module.globals, LacksResult);
  ForEachInBlocks(module, [&](const Instruction& each) { lacks = lacks || LacksResult(each); });
  if (!lacks) return std::nullopt;
  spirv::Module completed = module;
  const auto complete = [&](Instruction& instruction) {
    if (!LacksResult(instruction)) return;
    const size_t words = Lookup(instruction.op).result_words;
    if (words == 2) instruction.type = instruction[0];
    instruction.id = instruction[words - 1];
    if (instruction.id == 0 || instruction.id >= module.bound)
      throw Stop{Outcome::kUnsupported, OpcodeName(instruction.op) + " has no valid result"};
    instruction.operands.erase(instruction.operands.begin(), instruction.operands.begin() + words);
  };
  std::ranges::for_each(completed.globals, complete);
  ForEachInBlocks(completed, complete);
  return completed;
}

bool IsIdOfDeclaration(const Instruction& global, size_t i) {
  switch (global.op) {
    case spv::OpTypeInt:
    case spv::OpTypeFloat:
    case spv::OpConstant:
    case spv::OpSpecConstant:
    case spv::OpString:
    case spv::OpExtInstImport:
      return false;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix:
    case spv::OpTypeImage:
      return i == 0;
    case spv::OpTypePointer:
    case spv::OpVariable:
      return i == 1;
    case spv::OpSpecConstantOp:
      return i > 0 && spirv::IsIdOperand(static_cast<spv::Op>(global[0]), i - 1);
    default:
      return true;
  }
}

}  // namespace

Program::Program(const spirv::Module& module, Catalogue& catalogue, Budget& budget)
    : catalogue_(catalogue),
      budget_(budget),
      completed_(WithResults(module)),
      index_(completed_ ? *completed_ : module),
      facts_(module.bound) {
  for (const Instruction& global : index_.module().globals) {
    if (Lookup(global.op).semantics == Semantics::kUnknown)
      throw Stop{Outcome::kUnsupported, "the prover does not know " + OpcodeName(global.op)};
    NoteDecorations(global);
    NoteNestedMarks(global);
  }
}

void Program::NoteDecorations(const Instruction& global) {
  if (global.op == spv::OpDecorate || global.op == spv::OpDecorateString ||
      global.op == spv::OpDecorateId) {
    Decorate(global[0], {kWhole, global.From(1), global.op == spv::OpDecorateId});
  } else if (global.op == spv::OpMemberDecorate || global.op == spv::OpMemberDecorateString) {
    Decorate(global[0], {global[1], global.From(2), false});
  } else if (global.op == spv::OpGroupDecorate || global.op == spv::OpGroupMemberDecorate) {
    const bool of_members = global.op == spv::OpGroupMemberDecorate;
    const auto group = decorations_[global[0]];
    for (size_t i = 1; i < global.operands.size(); i += of_members ? 2 : 1) {
      budget_.Spend(group.size());
      for (const Decoration& each : group)
        Decorate(global[i], {of_members ? global[i + 1] : kWhole, each.words, each.has_ids});
    }
  }
}

void Program::Decorate(Id target, const Decoration& decoration) {
  const Marks mark = MarkOf(decoration.words.front());
  if (mark == 0) return;
  decorations_[target].push_back(decoration);
  Facts& facts = facts_.at(target);
  (decoration.member == kWhole ? facts.marks : facts.nested_marks) |= mark;
  all_marks_ |= mark;
  if ((mark & (kCoherent | kVolatile)) == 0) return;
  Id type = decoration.member == kWhole ? index_[target].type : index_[target][decoration.member];
  if (index_[type].op == spv::OpTypePointer) type = index_[type][1];
  if (index_[index_.StripArrays(type)].op == spv::OpTypeImage) image_marks_ |= mark;
}

void Program::NoteNestedMarks(const Instruction& global) {
  if (global.op == spv::OpTypeArray || global.op == spv::OpTypeRuntimeArray)
    facts_[global.id].nested_marks |= NestedMarks(global[0]);
  if (global.op != spv::OpTypeStruct) return;
  for (const Id member : global.operands) facts_[global.id].nested_marks |= NestedMarks(member);
}

Marks Program::MemberMarks(Id structure, uint32_t member) const {
  const auto found = decorations_.find(structure);
  if (found == decorations_.end()) return 0;
  Marks marks = 0;
  for (const Decoration& each : found->second) {
    if (each.member == member) marks |= MarkOf(each.words.front());
  }
  return marks;
}

bool Program::Declares(spv::Capability capability) const {
  for (const Instruction& global : module().globals) {
    if (global.op != spv::OpCapability) break;
    if (global[0] == capability) return true;
  }
  return false;
}

Signature Program::DescribeDecorations(Id id, Marks wanted) {
  const auto found = decorations_.find(id);
  if (found == decorations_.end()) return 0;
  Catalogue::Key all;
  for (const Decoration& each : found->second) {
    if ((MarkOf(each.words.front()) & wanted) == 0) continue;
    Catalogue::Key key = {each.member, each.words.front()};
    for (const uint32_t word : each.words.subspan(1))
      key.push_back(each.has_ids ? Describe(word) : word);
    all.push_back(catalogue_.Sign(key));
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return catalogue_.Sign(all);
}

Signature Program::Describe(Id id) {
  if (const Signature known = facts_.at(id).signature) return known;
  const Budget::Level level(budget_);
  const Instruction& global = index_[id];
  if (Lookup(global.op).semantics != Semantics::kDeclaration && global.op != spv::OpVariable &&
      global.op != spv::OpUndef)
    throw Stop{Outcome::kUnsupported, "an operand is not what the prover takes it for"};
  // Precision means nothing to a constant.
  const bool is_constant = global.type != 0 && global.op != spv::OpVariable;
  Catalogue::Key key = {global.op, global.type == 0 ? 0 : Describe(global.type),
                        DescribeDecorations(id, is_constant ? kOtherDecoration : 0xff)};
  // Such a type can contain itself. Each access through it describes what it points to.
  const bool is_address =
      global.op == spv::OpTypePointer && global[0] == spv::StorageClassPhysicalStorageBuffer;
  for (size_t i = 0; i < (is_address ? 1 : global.operands.size()); ++i)
    key.push_back(IsIdOfDeclaration(global, i) ? Describe(global[i]) : global[i]);
  return facts_[id].signature = catalogue_.Sign(key);
}

const Type* Program::Shape(Id type) {
  if (const Type* const known = facts_.at(type).shape) return known;
  return facts_[type].shape = catalogue_.Intern(MakeShape(index_[type]));
}

Precision Program::RelaxedPrecisionOf(Id type) const {
  const Instruction& declared = index_[type];
  switch (static_cast<uint32_t>(declared.op)) {
    case spv::OpTypeFloat:
      return Precision::kFloat;
    case spv::OpTypeInt:
      return declared[1] != 0 ? Precision::kSigned : Precision::kUnsigned;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix:
    case spv::OpTypeArray:
    case spv::OpTypeCooperativeMatrixNV:
    case newer::OpTypeCooperativeMatrix:
      return RelaxedPrecisionOf(declared[0]);
    default:
      return Precision::kFull;
  }
}

Type Program::MakeShape(const Instruction& type) {
  const auto sequence = [&](uint32_t length, Signature detail) {
    return Type{
        .form = Type::kSequence, .length = length, .detail = detail, .members = {Shape(type[0])}};
  };
  switch (static_cast<uint32_t>(type.op)) {
    case spv::OpTypeBool:
      return *catalogue_.boolean();
    case spv::OpTypeInt:
      return {.form = Type::kInteger, .width = type[0]};
    case spv::OpTypeFloat:
      return {.form = Type::kFloat,
              .width = type[0],
              .detail = type.operands.size() > 1 ? Describe(type.id) : 0};
    case spv::OpTypePointer:
      return *catalogue_.pointer();
    case spv::OpTypeImage:
    case spv::OpTypeSampler:
    case spv::OpTypeSampledImage:
    case spv::OpTypeAccelerationStructureKHR:
      return {.form = Type::kHandle, .detail = Describe(type.id)};
    case spv::OpTypeVector:
    case spv::OpTypeMatrix:
      return sequence(type[1], 0);
    case spv::OpTypeArray: {
      const Instruction& length = index_[type[1]];
      const bool is_known = length.op == spv::OpConstant && length[1] == 0;
      return is_known ? sequence(length[0], 0) : sequence(0, Describe(type[1]));
    }
    case spv::OpTypeRuntimeArray:
      return sequence(0, 0);
    case spv::OpTypeCooperativeMatrixNV:
    case newer::OpTypeCooperativeMatrix:
      return sequence(0, Describe(type.id));
    case spv::OpTypeStruct: {
      Type structure{.form = Type::kStruct, .length = static_cast<uint32_t>(type.operands.size())};
      for (const Id member : type.operands) structure.members.push_back(Shape(member));
      return structure;
    }
    default:
      return {.form = Type::kOpaque, .detail = Describe(type.id)};
  }
}

const Routine& Program::RoutineOf(Id function) {
  std::unique_ptr<Routine>& routine = routines_[function];
  if (routine == nullptr) routine = std::make_unique<Routine>(index_, function, budget_);
  return *routine;
}

}  // namespace shadercache::prover
