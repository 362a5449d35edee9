#include "compiler/prover/evaluate/memory.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/precision.h"
#include "compiler/spirv/uses.h"

namespace shadercache::prover {
namespace {

constexpr uint32_t kHints =
    uint32_t{spv::MemoryAccessAlignedMask} | spv::MemoryAccessNontemporalMask;

Term RootOf(Term pointer) {
  while (pointer->is(Kind::kChain)) pointer = pointer->args[0];
  return pointer;
}

// In these stages the invocations of a patch or a mesh write the same outputs.
bool SharesOutputs(spv::ExecutionModel model) {
  return model != spv::ExecutionModelVertex && model != spv::ExecutionModelTessellationEvaluation &&
         model != spv::ExecutionModelGeometry && model != spv::ExecutionModelFragment;
}

bool IsOneDescriptor(Term handle) {
  while (handle->is(Kind::kElement) && handle->args[1]->is(Kind::kConstant))
    handle = handle->args[0];
  return handle->is(Kind::kContents);
}

}  // namespace

bool Memory::IsSameObject(Term a, Term b) { return RootOf(a) == RootOf(b); }

bool Memory::IsLocal(Term pointer) { return RootOf(pointer)->is(Kind::kCell); }

Term Memory::DeclareCell(const Instruction& variable, Cell cell, Term initial) {
  Program& program = context_.program;
  const Term pointer = graph_.Make(Kind::kCell, graph_.catalogue.pointer(), cell);
  objects_[pointer] = {
      .type = program[variable.type][1],
      .marks = program.MarksOf(variable.id),
      .promises = variable[0] == spv::StorageClassOutput
                      ? 0
                      : program.DescribeDecorations(variable.id, kOtherDecoration | kNonWritable)};
  context_.state.Declare(cell, initial);
  return pointer;
}

Term Memory::DeclareLocal(const Instruction& variable, Cell cell, Term initializer, bool is_fresh) {
  Program& program = context_.program;
  const Term undefined = graph_.Undefined(program.Shape(program[variable.type][1]));
  const Term pointer = DeclareCell(variable, cell, undefined);
  // Inlining makes a store of the initializer, and leaves the variable NonWritable.
  if (const Signature promises = objects_.at(pointer).promises;
      promises != 0 && initializer != nullptr && context_.is_reference())
    context_.hazards.Note(Risk::kDecoration, promises, initializer);
  if (initializer != nullptr || is_fresh)
    context_.state.Write(cell, initializer != nullptr ? initializer : undefined);
  return pointer;
}

Term Memory::DeclareGlobal(const Instruction& variable, Term initializer) {
  Program& program = context_.program;
  Subject& subject = context_.subject;
  const Id type = program[variable.type][1];
  const uint32_t storage = variable[0];
  if (storage == spv::StorageClassPrivate ||
      (storage == spv::StorageClassOutput && !SharesOutputs(subject.entry.model))) {
    if (initializer == nullptr) {
      initializer = storage == spv::StorageClassOutput ? context_.Unwritten(program.Shape(type))
                                                       : graph_.Undefined(program.Shape(type));
    }
    return DeclareCell(variable, subject.cells.Within(Context::kEffects, variable.id), initializer);
  }
  const auto number = subject.numbering.numbers.find(variable.id);
  const uint64_t name = uint64_t{program.Describe(variable.id)} << 32 |
                        (number == subject.numbering.numbers.end() ? 0 : number->second);
  const Term pointer = graph_.Make(Kind::kVariable, graph_.catalogue.pointer(), name);
  objects_[pointer] = {.type = type,
                       .marks = program.MarksOf(variable.id),
                       .is_constant = IsReadOnly(variable),
                       .is_external = program.index().Has(variable.id, spv::DecorationBinding) ||
                                      storage == spv::StorageClassShaderRecordBufferKHR,
                       .is_dropped = subject.numbering.dropped.contains(variable.id)};
  return pointer;
}

bool Memory::IsReadOnly(const Instruction& variable) const {
  const Program& program = context_.program;
  const Instruction& block = program[program.index().StripArrays(program[variable.type][1])];
  switch (variable[0]) {
    case spv::StorageClassUniformConstant:
    case spv::StorageClassPushConstant:
    case spv::StorageClassInput:
    case spv::StorageClassShaderRecordBufferKHR:
      return true;
    case spv::StorageClassUniform:
      if (program.index().Has(block.id, spv::DecorationBlock)) return true;
      [[fallthrough]];
    case spv::StorageClassStorageBuffer:
      break;
    default:
      return false;
  }
  // SPIR-V lets declarations be taken for separate memory unless they say otherwise. The same
  // binding says so plainly enough.
  const auto is_unwritten = [&](const Instruction& each) {
    const Instruction& members = program[program.index().StripArrays(program[each.type][1])];
    Marks marks = program.MarksOf(each.id);
    bool all_members = true;
    for (uint32_t i = 0; i < members.operands.size(); ++i)
      all_members = all_members && (program.MemberMarks(members.id, i) & kNonWritable) != 0;
    if (((marks | program.NestedMarks(members.id)) & kAliased) != 0) return false;
    return all_members || (marks & kNonWritable) != 0;
  };
  const auto binding = [&](Id id) {
    return std::pair(program.index().Decoration(id, spv::DecorationDescriptorSet),
                     program.index().Decoration(id, spv::DecorationBinding));
  };
  if (!is_unwritten(variable)) return false;
  graph_.budget.Spend(program.module().globals.size() / 16);
  return std::ranges::all_of(program.module().globals, [&](const Instruction& other) {
    return other.op != spv::OpVariable || other[0] != variable[0] ||
           binding(other.id) != binding(variable.id) || is_unwritten(other);
  });
}

// A pointer that is computed says nothing of its object but through its type.
Term Memory::View(Term pointer, Id id) {
  if (objects_.contains(RootOf(pointer))) return pointer;
  Program& program = context_.program;
  const Instruction& type = program.index().TypeOf(id);
  if (type[0] != spv::StorageClassPhysicalStorageBuffer && type[0] != spv::StorageClassImage &&
      (!program.Declares(spv::CapabilityVariablePointers) ||
       type[0] != spv::StorageClassWorkgroup) &&
      type[0] != spv::StorageClassStorageBuffer)
    throw Stop{Outcome::kUnsupported, "a logical pointer is chosen at run time"};
  const Term view = graph_.Make(Kind::kView, pointer->type, program.Describe(type[1]), {pointer});
  const Marks ordered = program.all_marks() & (kCoherent | kVolatile);
  objects_[view] = {.type = type[1], .marks = ordered, .is_external = true};
  return view;
}

Term Memory::Chain(const Instruction& chain, Term base, TermSpan indices) {
  Program& program = context_.program;
  if (chain.op == spv::OpPtrAccessChain || chain.op == spv::OpInBoundsPtrAccessChain) {
    const Term offset = indices.front();
    indices = indices.subspan(1);
    if (!offset->is(Kind::kConstant) || offset->payload != 0) {
      if (IsLocal(base)) throw Stop{Outcome::kUnsupported, "a local pointer is given an offset"};
      // The stride is a decoration of the pointer's type.
      base = Apply(graph_, {chain.op, {}, program.Describe(program[chain[0]].type)}, base->type,
                   {base, AsIndex(graph_, offset)});
    }
  }
  if (!indices.empty()) base = View(base, chain[0]);
  const bool promises_bounds =
      chain.op == spv::OpInBoundsAccessChain || chain.op == spv::OpInBoundsPtrAccessChain;
  for (const Term index : indices) {
    base = graph_.Make(Kind::kChain, base->type, 0, {base, AsIndex(graph_, index)});
    if (promises_bounds && !index->is(Kind::kConstant) && !IsLocal(base))
      context_.hazards.Note(Risk::kDecoration, 0, base);
  }
  return base;
}

// Robust access may guard a buffer, so an index into one is the lesser risk.
void Memory::NoteIndex(const Type* type, Term index, bool is_external) {
  const bool is_unsized = type->length == 0 && type->detail == 0;
  if (is_unsized || IsWithin(type, index)) return;
  const Signature bound = graph_.catalogue.Sign({type->length, type->detail});
  if (!is_external) context_.hazards.Note(Risk::kIndex, bound, index);
  if (is_external || context_.is_reference())
    context_.hazards.Note(Risk::kBufferIndex, bound, index);
}

void Memory::NoteAddress(Term pointer) {
  const auto object = objects_.find(RootOf(pointer));
  if (object == objects_.end() || object->second.is_external)
    context_.hazards.Note(Risk::kAddress, 0, pointer);
}

// A member at a multiple of the alignment is aligned just if what holds it is, so the promise is
// noted of the outermost such holder.
void Memory::NoteAlignment(Term pointer, const Address& address, uint32_t alignment) {
  const spirv::Index& index = context_.program.index();
  // 1 stands for an offset that is not known.
  spirv::Words offsets;
  Id holder = address.object.type;
  bool in_matrix = false;
  for (const Term step : address.path) {
    const Instruction& type = index[holder];
    const uint32_t stride = type.op == spv::OpTypeVector
                                ? index[type[0]][0] / 8
                                : index.Decoration(holder, spv::DecorationArrayStride).value_or(1);
    if (type.op == spv::OpTypeStruct) {
      offsets.push_back(index.Decoration(holder, spv::DecorationOffset, step->payload).value_or(1));
    } else {
      // The components of a row-major matrix's column do not lie together.
      in_matrix |= type.op == spv::OpTypeMatrix;
      offsets.push_back(step->is(Kind::kConstant) && !in_matrix ? stride * step->payload : 1);
    }
    holder = index.Element(holder, step->payload);
  }
  for (; alignment > 1; alignment /= 2) {
    Term outermost = pointer;
    for (size_t i = offsets.size(); i > 0 && offsets[i - 1] % alignment == 0; --i) {
      outermost = outermost->args[0];
    }
    context_.hazards.Note(Risk::kAlignment, alignment, outermost);
  }
}

Memory::Address Memory::Resolve(Pointer pointer, const Access& access) {
  Program& program = context_.program;
  const Term whole = View(pointer.term, pointer.id);
  Address address{.root = whole};
  for (; address.root->is(Kind::kChain); address.root = address.root->args[0])
    address.path.push_back(address.root->args[1]);
  std::ranges::reverse(address.path);
  address.object = objects_.at(address.root);
  address.type = address.object.type;
  address.marks = address.object.marks;
  Id base = pointer.id;
  while (spirv::IsAccessChain(program[base].op)) base = program[base][0];
  if (program[base].op == spv::OpFunctionParameter) address.marks |= program.MarksOf(base);
  for (const Term index : address.path) {
    const Instruction& type = program[address.type];
    NoteIndex(program.Shape(type.id), index, address.object.is_external);
    address.sole_members = program.Shape(type.id)->length == 1 ? address.sole_members + 1 : 0;
    const bool is_member = type.op == spv::OpTypeStruct;
    if (is_member && (program.NestedMarks(type.id) & (kRelaxed | kCoherent | kVolatile)) != 0)
      address.marks |= program.MemberMarks(type.id, index->payload);
    address.type = type[is_member ? index->payload : 0];
  }
  if (address.object.is_external) {
    NoteAddress(whole);
    if (access.alignment != 0) NoteAlignment(whole, address, access.alignment);
    if (program.Shape(address.type)->form != Type::kHandle) NoteUse(whole, pointer.id);
  }
  return address;
}

Term Memory::RelaxMembers(Term value, Id type) {
  const Program& program = context_.program;
  if ((program.NestedMarks(type) & kRelaxed) == 0) return value;
  if (!value->type->is_split) return context_.Relaxed(value, type);
  return Generate(graph_, value->type, [&](uint32_t i) {
    const Term element = Element(graph_, value, i);
    const Id member = program.index().Element(type, i);
    return (program.MemberMarks(type, i) & kRelaxed) != 0 ? context_.Relaxed(element, member)
                                                          : RelaxMembers(element, member);
  });
}

Operation Memory::Describe(spv::Op op, const Access& access) {
  const uint32_t mask = access.mask & ~kHints;
  return {op, {}, mask == 0 ? 0 : graph_.catalogue.Sign({mask})};
}

Term Memory::Load(Pointer pointer, const Access& access) {
  Program& program = context_.program;
  const Address address = Resolve(pointer, access);
  const auto element_of = [&](Term value) {
    for (const Term index : address.path) {
      if (!index->is(Kind::kConstant)) value = context_.Here(value);
      value = Element(graph_, value, index);
    }
    return value;
  };
  if (address.root->is(Kind::kCell)) {
    const Term value = element_of(context_.state.Read(address.root->payload));
    return (address.marks & kRelaxed) != 0 ? context_.Relaxed(value, address.type)
                                           : RelaxMembers(value, address.type);
  }
  const Type* const type = program.Shape(address.type);
  // The marks of an image speak of its texels, and not of its descriptor.
  const Marks marks =
      type->form == Type::kHandle ? 0 : address.marks | program.NestedMarks(address.type);
  const bool is_volatile =
      (marks & kVolatile) != 0 || (access.mask & spv::MemoryAccessVolatileMask);
  if (address.object.is_dropped && !is_volatile) return context_.Unknown(type);
  const bool is_ordered = is_volatile || (marks & kCoherent) != 0 || (access.mask & ~kHints) != 0;
  if (is_ordered) {
    Terms operands = access.scopes;
    // A coherent load is a moment at which the memory is looked at, whichever member it reads.
    Term place = View(pointer.term, pointer.id);
    for (size_t i = 0; place->is(Kind::kChain) && place->args[1]->is(Kind::kConstant); ++i) {
      if (is_volatile && i == address.sole_members) break;
      place = place->args[0];
    }
    operands.push_back(place);
    const Term load = context_.Propose(Describe(spv::OpLoad, access), operands);
    // Only a volatile load must happen even if its value is never used.
    if (!is_volatile && !context_.IsCandidates(load)) return context_.SkipRead(type);
    context_.Commit(load);
  }
  Terms source = {address.root};
  if (is_ordered || !address.object.is_constant) {
    source.push_back(context_.effects());
    if (!is_ordered)
      context_.hazards.Note(Risk::kRace, 0, Terms{View(pointer.term, pointer.id), source.back()});
  }
  return element_of(graph_.Make(Kind::kContents, program.Shape(address.object.type), 0, source));
}

void Memory::Store(Pointer pointer, Term value, const Access& access) {
  const Address address = Resolve(pointer, access);
  if (address.root->is(Kind::kCell)) {
    if ((address.object.marks & kRelaxed) != 0) {
      value = context_.Unrelaxed(value, address.type);
    } else if ((address.marks & kRelaxed) != 0) {
      value = context_.Relaxed(value, address.type);
    }
    if (address.object.promises != 0)
      context_.hazards.Note(Risk::kDecoration, address.object.promises, context_.Here(value));
    if (!address.path.empty()) {
      Term old = context_.state.Read(address.root->payload);
      const auto is_constant = [](Term index) { return index->is(Kind::kConstant); };
      if (!std::ranges::all_of(address.path, is_constant)) {
        old = context_.Here(old);
        value = context_.Here(value);
      }
      const bool is_undefined = value->is(Kind::kUndefined);
      value = Update(graph_, old, address.path, value);
      // What the element held already is as good an undefined value as any.
      if (is_undefined && value->is(Kind::kUpdate) && !context_.IsCandidates(value)) return;
    }
    return context_.state.Write(address.root->payload, value);
  }
  const bool is_volatile =
      (address.marks & kVolatile) != 0 || (access.mask & spv::MemoryAccessVolatileMask) != 0;
  if (address.object.is_dropped && !is_volatile) return;
  Terms operands = access.scopes;
  operands.insert(operands.end(), {View(pointer.term, pointer.id), context_.Here(value)});
  const Term store = context_.Propose(Describe(spv::OpStore, access), operands);
  // What the memory held already is as good an undefined value as any.
  const bool may_vanish = operands.back()->is(Kind::kUndefined) && access.mask == 0 && !is_volatile;
  if (!may_vanish || context_.IsCandidates(store)) context_.Commit(store);
}

void Memory::NoteUse(Term operand, Id id) {
  if (operand->type->form == Type::kPointer) {
    Term block = operand;
    while (block->is(Kind::kChain) && block->args[0]->is(Kind::kChain)) block = block->args[0];
    if (IsPlain(block, spv::OpImageTexelPointer)) {
      if (!IsOneDescriptor(block->args[0])) NoteUnmarked(block->args[0], id);
    } else if (block->is(Kind::kChain) && !block->args[1]->is(Kind::kConstant) &&
               block->args[0]->is(Kind::kVariable) && objects_.at(block->args[0]).is_external) {
      NoteUnmarked(block, id);
    }
  } else if (operand->is(Kind::kOperation) && (Operation::Of(operand).code == spv::OpSampledImage ||
                                               Operation::Of(operand).code == spv::OpImage)) {
    for (const Term part : operand->args) NoteUse(part, id);
  } else if (operand->type->form == Type::kHandle && !IsOneDescriptor(operand)) {
    NoteUnmarked(operand, id);
  }
}

// Vulkan wants NonUniform on the operand itself. Drivers also honour it on what that came from, so
// losing it there is a further risk.
void Memory::NoteUnmarked(Term resource, Id id) {
  if ((context_.program.MarksOf(id) & kNonUniform) != 0) return;
  // An index is uniform or not among certain invocations.
  const Terms subjects = {resource, context_.Convergent({}, graph_.catalogue.token(), {})};
  context_.hazards.Note(Risk::kUnmarkedDescriptor, 0, subjects);
  if (!IsMarkedAnywhere(id)) context_.hazards.Note(Risk::kUnmarkedDescriptor, 1, subjects);
}

bool Memory::IsMarkedAnywhere(Id id) const {
  const Program& program = context_.program;
  if ((program.all_marks() & kNonUniform) == 0) return false;
  const Budget::Level level(graph_.budget);
  if ((program.MarksOf(id) & kNonUniform) != 0) return true;
  const Instruction& source = program[id];
  const uint32_t type = program[source.type].op;
  const bool passes_it_on = spirv::IsAccessChain(source.op) || source.op == spv::OpSampledImage ||
                            source.op == spv::OpImage || source.op == spv::OpImageTexelPointer ||
                            source.op == spv::OpCopyObject || source.op == spv::OpBitcast ||
                            (source.op == spv::OpLoad && type != spv::OpTypeInt);
  return passes_it_on &&
         std::ranges::any_of(IdOperands(source), [&](Id each) { return IsMarkedAnywhere(each); });
}

}  // namespace shadercache::prover
