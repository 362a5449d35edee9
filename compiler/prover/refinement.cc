#include "compiler/prover/refinement.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "compiler/prover/module/opcodes.h"
#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"
#include "compiler/prover/terms/rewriting.h"

namespace shadercache::prover {
namespace {

using Pair = std::pair<Term, Term>;

// Equal terms are the same node, so this is for the rest: where the reference leaves a value open,
// and where only one side has taken an operation into the arms of a choice.
class Refinement {
 public:
  explicit Refinement(Graph& graph) : graph_(graph) {}

  bool Holds(Term reference, Term candidate) {
    if (reference == candidate) return true;
    if (reference->is(Kind::kUndefined)) return reference->type == candidate->type;
    const Budget::Level level(graph_.budget);
    const Pair pair = {reference, candidate};
    if (const auto found = known_.find(pair); found != known_.end()) {
      if (found->second) mismatch_ = *found->second;
      return !found->second;
    }
    mismatch_ = pair;
    const bool holds = reference->type == candidate->type && Compare(reference, candidate);
    graph_.budget.Spend(2);
    if (!holds && IsBetterPlace(pair)) mismatch_ = pair;
    known_[pair] = holds ? std::nullopt : std::optional(mismatch_);
    return holds;
  }

  /// The innermost pair that made the last call of `Holds` fail.
  const Pair& mismatch() const { return mismatch_; }

  /// Only for finding the cause of a failure.
  void Suppose(const Pair& pair) {
    supposed_.push_back(pair);
    known_.clear();
    for (const Pair& each : supposed_) known_[each] = std::nullopt;
  }

 private:
  // Two constants, or two guards, say little without the instruction that has them.
  bool IsBetterPlace(const Pair& pair) const {
    const auto [reference, candidate] = pair;
    if (reference->is(Kind::kConvergent) && candidate->is(Kind::kConvergent) &&
        (reference->args[0] != candidate->args[0] || reference->level != candidate->level))
      return true;
    return mismatch_.first->is(Kind::kConstant) && mismatch_.second->is(Kind::kConstant);
  }

  bool Compare(Term reference, Term candidate) {
    if (reference->is(Kind::kCut) || candidate->is(Kind::kCut)) {
      const auto uncut = [](Term term) { return term->is(Kind::kCut) ? term->args[0] : term; };
      if (!reference->is(Kind::kDecision) && !candidate->is(Kind::kDecision))
        return Holds(uncut(reference), uncut(candidate));
    }
    if (reference->is(Kind::kRelaxed)) {
      const bool both = candidate->is(Kind::kRelaxed) && candidate->payload == reference->payload;
      return Holds(reference->args[0], both ? candidate->args[0] : candidate);
    }
    if (reference->is(Kind::kDecision) || candidate->is(Kind::kDecision))
      return CompareCases(reference, candidate);
    if (reference->is(Kind::kTuple) || candidate->is(Kind::kTuple)) {
      for (uint32_t i = 0; i < reference->type->length; ++i) {
        const Term part = Element(graph_, reference, i);
        if (!Holds(part, Element(graph_, candidate, i))) return false;
      }
      return true;
    }
    // A stream's rule is not among its arguments.
    if (reference->kind != candidate->kind || reference->payload != candidate->payload ||
        reference->args.size() != candidate->args.size() || reference->is(Kind::kStream))
      return false;
    if (CompareArguments(reference->args, candidate->args)) return true;
    if (!IsCommutative(reference) || reference->args.size() != 2) return false;
    const Pair in_order = mismatch_;
    const bool holds =
        CompareArguments(reference->args, Terms{candidate->args[1], candidate->args[0]});
    if (reference->args[0] != candidate->args[1] && reference->args[1] != candidate->args[0])
      mismatch_ = in_order;
    return holds;
  }

  bool CompareArguments(TermSpan reference, TermSpan candidate) {
    for (size_t i = 0; i < reference.size(); ++i) {
      if (!Holds(reference[i], candidate[i])) return false;
    }
    return true;
  }

  bool CompareCases(Term reference, Term candidate) {
    const Term first = TopCondition(reference);
    const Term second = TopCondition(candidate);
    std::optional<Pair> in_condition;
    if (reference->kind == candidate->kind && first != second) {
      if (CompareArguments(reference->args, candidate->args)) return true;
      const Pair in_order = mismatch_;
      if (reference->args[1] == candidate->args[1] || reference->args[2] == candidate->args[2])
        in_condition = in_order;
    }
    const Term condition = TopCondition(reference, candidate);
    for (const bool value : {true, false}) {
      Term original = Cofactor(graph_, reference, condition, value);
      Term changed = Cofactor(graph_, candidate, condition, value);
      // An undefined condition need not be the same where it occurs again.
      if (original != changed && !condition->is_tainted) {
        original = Substitute(graph_, original, condition, value);
        changed = Substitute(graph_, changed, condition, value);
      }
      if (Holds(original, changed)) continue;
      if (in_condition) mismatch_ = *in_condition;
      return false;
    }
    return true;
  }

  Graph& graph_;
  /// For a pair that fails, its innermost pair that does.
  absl::flat_hash_map<Pair, std::optional<Pair>> known_;
  std::vector<Pair> supposed_;
  Pair mismatch_;
};

std::string Describe(Term term, uint32_t last_of_candidate) {
  if (term->is(Kind::kUndefined)) return "an undefined value";
  if (term->is(Kind::kConstant)) {
    if (term->type->form == Type::kOpaque) return "the start of the shader";
    if (term->type->form == Type::kFloat) return absl::StrFormat("the float %#x", term->payload);
    return absl::StrCat("the constant ", term->payload);
  }
  const bool is_carried = term->is(Kind::kStream) || term->is(Kind::kLast);
  return absl::StrCat(is_carried ? "what a loop carries to " : "",
                      term->id <= last_of_candidate ? "the candidate's " : "the reference's ",
                      OpcodeName(term->origin.opcode), " at %", term->origin.id);
}

const char* Relation(Term reference, Term candidate) {
  if (reference->is(Kind::kConvergent) && candidate->is(Kind::kConvergent) &&
      reference->payload == candidate->payload)
    return " is not shown to run among the same invocations as ";
  return reference->type->form == Type::kOpaque ? " comes in the place of "
                                                : " is not shown to equal ";
}

}  // namespace

std::optional<std::string> FindMismatch(Graph& graph, const Streams& streams, Term reference,
                                        Term candidate, uint32_t last_of_candidate) {
  Refinement refinement(graph);
  if (refinement.Holds(reference, candidate)) return std::nullopt;
  // Two streams differ for a cause further up, in their first values or in their rules.
  constexpr int kMaxStreamsFollowed = 16;
  Pair mismatch = refinement.mismatch();
  for (int i = 0; i < kMaxStreamsFollowed; ++i) {
    const auto [first, second] = mismatch;
    if (!first->is(Kind::kStream) || !second->is(Kind::kStream)) break;
    refinement.Suppose(mismatch);
    const Term first_rule = streams.NextOf(first);
    const Term second_rule = streams.NextOf(second);
    if (refinement.Holds(first->args[0], second->args[0]) &&
        (first_rule == nullptr || second_rule == nullptr ||
         refinement.Holds(first_rule, second_rule)))
      break;
    mismatch = refinement.mismatch();
  }
  const auto [original, changed] = mismatch;
  return absl::StrCat(Describe(changed, last_of_candidate), Relation(original, changed),
                      Describe(original, last_of_candidate));
}

}  // namespace shadercache::prover
