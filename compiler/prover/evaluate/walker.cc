#include "compiler/prover/evaluate/walker.h"

#include <algorithm>

#include "compiler/prover/terms/decisions.h"

namespace shadercache::prover {
namespace {

// Added to a result's id, so that the cell which takes it out of its loop is not that of its phi.
constexpr Id kAfterLoop = 1U << 31;

// Whether a value only tells which way earlier branches went, and so is defined if they were.
bool IsFlag(const Context& context, Id id) {
  absl::flat_hash_set<Id> seen;
  for (spirv::Words waiting = {id}; !waiting.empty();) {
    context.graph.budget.Spend();
    const Instruction& source = context.program[waiting.back()];
    waiting.pop_back();
    if (source.op == spv::OpConstantTrue || source.op == spv::OpConstantFalse) continue;
    if (source.op != spv::OpPhi) return false;
    if (!seen.insert(source.id).second) continue;
    for (size_t i = 0; i < source.operands.size(); i += 2) waiting.push_back(source[i]);
  }
  return true;
}

}  // namespace

Walker::Walker(Context& context, Unrolling unrolling)
    : context_(context),
      graph_(context.graph),
      state_(context.state),
      values_(context),
      unrolling_(unrolling) {}

Term Walker::Run() {
  Subject& subject = context_.subject;
  const Id function = subject.entry.function;
  const Frame outside{context_.program.RoutineOf(function), Context::kEffects, subject.site, true,
                      context_.switches};
  Jumps ends;
  if (Call({.op = spv::OpFunctionCall, .operands = {function}}, outside, ends)) {
    graph_.origin = {spv::OpReturn, function};
    // A geometry shader's outputs count only where it emits them.
    if (subject.entry.model == spv::ExecutionModelGeometry) {
      context_.Perform({spv::OpReturn}, {});
    } else {
      values_.Emit(spv::OpReturn, {});
    }
    ends.push_back({kEndOfInvocation, state_.way()});
  }
  state_.Follow(Gather(ends, kEndOfInvocation));
  const Term effects = state_.Read(Context::kEffects);
  return state_.CheckLateStreams() ? effects : nullptr;
}

Way Walker::Gather(Jumps& jumps, uint32_t target) {
  graph_.budget.Spend(jumps.size() / 16);
  Ways ways;
  const auto take = [&](const Jump& jump) {
    if (jump.target == target) ways.push_back(jump.way);
    return jump.target == target;
  };
  jumps.erase(std::remove_if(jumps.begin(), jumps.end(), take), jumps.end());
  return ways.empty() ? Way{} : state_.Merge(ways);
}

void Walker::PassArguments(const Instruction& call, const spirv::Function& function) {
  size_t next = 1;
  absl::InlinedVector<std::pair<Term, Marks>, 8> pointers;
  for (const Instruction& parameter : function.header) {
    if (parameter.op != spv::OpFunctionParameter) continue;
    const Term argument = values_.Get(call[next++]);
    values_.Move(parameter.id, argument);
    if (argument->type->form != Type::kPointer) continue;
    const Marks marks = context_.program.MarksOf(parameter.id);
    for (const auto& [other, other_marks] : pointers) {
      // Parameters promise to be separate memory unless they are declared Aliased.
      if (Memory::IsSameObject(argument, other) && (marks & other_marks & kAliased) == 0)
        context_.hazards.Note(Risk::kDecoration, 0, context_.effects());
    }
    pointers.emplace_back(argument, marks);
  }
}

bool Walker::Call(const Instruction& call, const Frame& caller, Jumps& jumps) {
  const Budget::Level level(graph_.budget);
  const Id function = call[0];
  // Undefined may as well be what an inlined function's variable still holds from the last call.
  const bool is_inlined = context_.is_reference() &&
                          context_.candidate->program.index().FindFunction(function) == nullptr;
  const Frame frame{context_.program.RoutineOf(function), CellOf(caller, call.id),
                    context_.streams.Within(caller.site, call.id), !is_inlined, context_.switches};
  const std::vector<Instruction>& header = frame.routine.function().header;
  PassArguments(call, frame.routine.function());
  for (const Id id : frame.routine.leaving_loops())
    values_.KeepIn(id, CellOf(frame, kAfterLoop | id));

  const uint32_t purity =
      header.front()[0] & (spv::FunctionControlPureMask | spv::FunctionControlConstMask);
  const Term effects_before = purity == 0 ? nullptr : context_.effects();

  Jumps inner = {{0, state_.way()}};
  WalkBlocks(frame, 0, frame.routine.blocks().size(), inner);
  const Way returned = Gather(inner, kReturn);
  if (std::ranges::count(inner, kEndOfInvocation, &Jump::target) != std::ssize(inner))
    throw Stop{Outcome::kUnsupported, "the control flow of a function is not structured"};
  jumps.insert(jumps.end(), inner.begin(), inner.end());
  if (returned.guard == nullptr) return false;
  state_.Follow(returned);
  context_.switches = frame.switches;
  if (purity != 0) {
    graph_.origin = {spv::OpFunctionCall, call.id};
    context_.hazards.Note(Risk::kDecoration, graph_.catalogue.Sign({spv::OpFunction, purity}),
                          Terms{effects_before, context_.effects()});
  }
  if (context_.program[header.front().type].op != spv::OpTypeVoid) {
    const Term value = state_.Read(CellOf(frame, function));
    const bool is_relaxed = (context_.program.MarksOf(function) & kRelaxed) != 0;
    values_.Move(call.id, is_relaxed ? context_.Relaxed(value, call.type) : value);
  }
  return true;
}

void Walker::WalkBlocks(const Frame& frame, uint32_t begin, uint32_t end, Jumps& jumps) {
  for (uint32_t position = begin; position < end;) {
    const uint32_t loop_end = frame.routine.blocks()[position].loop_end;
    if (const Way way = Gather(jumps, position); way.guard != nullptr) {
      loop_end != 0 ? WalkLoop(frame, position, way, jumps)
                    : WalkBlock(frame, position, way, jumps);
    }
    position = loop_end != 0 ? loop_end : position + 1;
  }
}

void Walker::WalkBlock(const Frame& frame, uint32_t position, const Way& way, Jumps& jumps) {
  const spirv::Block& block = *frame.routine.blocks()[position].source;
  state_.Follow(way);
  const std::optional<uint32_t> in_switch = frame.routine.blocks()[position].in_switch;
  context_.switches =
      in_switch ? switches_.at(frame.routine.blocks()[*in_switch].source->label) : frame.switches;
  for (const Instruction& instruction : block.body) {
    graph_.budget.Spend();
    graph_.origin = {instruction.op, instruction.id != 0 ? instruction.id : block.label};
    switch (instruction.op) {
      case spv::OpPhi:
        values_.Move(instruction.id, state_.Read(CellOf(frame, instruction.id)));
        break;
      case spv::OpVariable:
        values_.DeclareLocal(instruction, CellOf(frame, instruction.id), frame.has_fresh_variables);
        break;
      case spv::OpFunctionCall:
        if (!Call(instruction, frame, jumps)) return;
        break;
      case spv::OpBranch:
        return Take(frame, block.label, instruction[0], state_.way(), jumps);
      case spv::OpBranchConditional:
        return Branch(frame, block.label, instruction, jumps);
      case spv::OpSwitch:
        return Switch(frame, block.label, instruction, jumps);
      case spv::OpReturnValue: {
        const Term value = values_.Get(instruction[0]);
        state_.Write(CellOf(frame, frame.routine.function().id()), value);
        return jumps.push_back({kReturn, state_.way()});
      }
      case spv::OpReturn:
        return jumps.push_back({kReturn, state_.way()});
      default:
        values_.Execute(instruction);
        if (Lookup(instruction.op).semantics == Semantics::kEnd)
          return jumps.push_back({kEndOfInvocation, state_.way()});
        if (instruction.op == spv::OpReportIntersectionKHR) MayEnd(jumps);
    }
  }
  throw Stop{Outcome::kUnsupported, "a block has no end"};
}

// The last effect may have ended the invocation, as when an any-hit shader ends the ray.
void Walker::MayEnd(Jumps& jumps) {
  const Way here = state_.way();
  const Term ends =
      graph_.Make(Kind::kResult, graph_.catalogue.boolean(), UINT32_MAX, {context_.effects()});
  jumps.push_back({kEndOfInvocation, {And(graph_, ends, here.guard), here.point}});
  state_.Follow({And(graph_, Not(graph_, ends), here.guard), here.point});
}

void Walker::NoteCondition(Term condition) {
  if (!condition->is_tainted) return;
  for (const Term each : Support(graph_, condition)) {
    if (!each->is_tainted) continue;
    const Term if_true = Constrain(graph_, condition, each);
    const Term if_false = Constrain(graph_, condition, Not(graph_, each));
    const Term matters = Ite(graph_, if_true, Not(graph_, if_false), if_false);
    context_.hazards.Note(Risk::kUndefinedBranch, 0, {&each, 1},
                          And(graph_, state_.guard(), matters));
  }
}

void Walker::Branch(const Frame& frame, Id from, const Instruction& branch, Jumps& jumps) {
  const Way here = state_.way();
  const Term condition = values_.Operand(branch[0]);
  if (condition->is_tainted && (context_.is_reference() || !IsFlag(context_, branch[0])))
    NoteCondition(condition);
  Take(frame, from, branch[1], {And(graph_, condition, here.guard), here.point}, jumps);
  Take(frame, from, branch[2], {Ite(graph_, condition, graph_.Bool(false), here.guard), here.point},
       jumps);
}

void Walker::Switch(const Frame& frame, Id from, const Instruction& branch, Jumps& jumps) {
  const Way here = state_.way();
  const Term selector = values_.Operand(branch[0]);
  switches_[from] =
      selector->is(Kind::kConstant)
          ? context_.switches
          : graph_.Make(Kind::kTangle, graph_.catalogue.token(), 0, {context_.switches, selector});
  if (selector->is_tainted && branch.operands.size() == 2)
    context_.hazards.Note(Risk::kUndefinedBranch, 0, selector);
  const size_t words = selector->type->width > 32 ? 2 : 1;
  std::vector<std::pair<Term, Id>> cases;
  for (size_t i = 2; i + words < branch.operands.size(); i += words + 1) {
    const uint64_t literal = (words == 2 ? uint64_t{branch[i + 1]} << 32 : 0) | branch[i];
    const Term equal = Apply(graph_, {spv::OpIEqual}, graph_.catalogue.boolean(),
                             {selector, graph_.Constant(selector->type, literal)});
    NoteCondition(equal);
    cases.emplace_back(equal, branch[i + words]);
  }
  // The diagrams do not know that cases exclude each other, so each yields to the higher ones.
  std::ranges::stable_sort(cases, std::greater(), [](const auto& each) {
    const Term top = TopCondition(each.first);
    return top == nullptr ? 0 : top->rank;
  });
  Term unmatched = here.guard;
  for (const auto& [equal, target] : cases) {
    Take(frame, from, target, {And(graph_, equal, unmatched), here.point}, jumps);
    unmatched = Ite(graph_, equal, graph_.Bool(false), unmatched);
  }
  Take(frame, from, branch[1], {unmatched, here.point}, jumps);
}

// A phi is a cell that each edge to its block writes.
void Walker::Take(const Frame& frame, Id from, Id to, const Way& way, Jumps& jumps) {
  if (way.guard == graph_.Bool(false)) return;
  const uint32_t target = frame.routine.PositionOf(to);
  state_.Follow(way);
  for (const Instruction& phi : frame.routine.blocks()[target].source->body) {
    if (phi.op != spv::OpPhi) {
      if (phi.op == spv::OpExtInst || Lookup(phi.op).semantics == Semantics::kIgnored) continue;
      break;
    }
    graph_.budget.Spend(1 + phi.operands.size() / 32);
    size_t i = 0;
    while (i < phi.operands.size() && phi[i + 1] != from) i += 2;
    const Term value = values_.Get(phi[i]);
    const bool is_relaxed = (context_.program.MarksOf(phi.id) & kRelaxed) != 0;
    state_.Write(CellOf(frame, phi.id), is_relaxed ? context_.Unrelaxed(value, phi.type) : value);
  }
  jumps.push_back({target, state_.way()});
}

}  // namespace shadercache::prover
