#include "compiler/prover/evaluate/hazards.h"

#include <absl/strings/str_cat.h>

#include "compiler/prover/module/opcodes.h"
#include "compiler/prover/terms/decisions.h"

namespace shadercache::prover {
namespace {

Risk RiskOf(Term key) { return static_cast<Risk>(key->payload & UINT32_MAX); }

const char* Describe(Risk risk) {
  switch (risk) {
    case Risk::kLoop:
      return "might never end";
    case Risk::kRace:
      return "might race with a write";
    case Risk::kIndex:
    case Risk::kBufferIndex:
      return "might index out of bounds";
    case Risk::kAddress:
      return "might touch memory that is not there";
    case Risk::kAlignment:
      return "might promise an alignment that does not hold";
    case Risk::kDivisor:
      return "might divide by zero or overflow";
    case Risk::kOperands:
      return "might be undefined for its operands";
    case Risk::kDescriptor:
      return "might use a descriptor that is unbound or unfit";
    case Risk::kUnmarkedDescriptor:
      return "might index descriptors non-uniformly without NonUniform";
    case Risk::kUndefinedBranch:
      return "might branch on an undefined value";
    case Risk::kDecoration:
      return "makes a promise that might not hold";
  }
  return "";
}

}  // namespace

void Hazards::Note(Risk risk, Signature detail, TermSpan subjects, Term guard) {
  const uint64_t payload = uint64_t{detail} << 32 | static_cast<uint32_t>(risk);
  noted_.push_back({graph_.Make(Kind::kHazard, graph_.catalogue.token(), payload, subjects),
                    guard == nullptr ? state_.guard() : guard, state_.loop(), graph_.origin});
}

// A guard in a loop holds for an iteration only if the loop gets that far. What happens on the way
// out of a loop is said to happen after it, since passes move such blocks across its end.
std::vector<Hazards::Hazard> Hazards::WithLoopsInGuards(bool is_reference) const {
  const Term never = graph_.Bool(false);
  std::vector<Hazard> done;
  for (std::vector<Hazard> waiting(noted_.rbegin(), noted_.rend()); !waiting.empty();) {
    graph_.budget.Spend();
    Hazard hazard = waiting.back();
    waiting.pop_back();
    if (hazard.loop == nullptr) {
      done.push_back(hazard);
      continue;
    }
    const Loop& loop = *std::exchange(hazard.loop, hazard.loop->parent);
    const bool ends = loop.repeats != graph_.Bool(true);
    const bool only_leaves = And(graph_, hazard.guard, loop.repeats) == never;
    if (ends && (only_leaves || is_reference) &&
        And(graph_, hazard.guard, loop.exit.guard) != never) {
      const auto after = [&](Term term) {
        return AfterLoop(graph_, term, loop.level, loop.repeats);
      };
      const Term guard = after(Constrain(graph_, hazard.guard, loop.exit.guard));
      waiting.push_back(
          {after(hazard.key), And(graph_, loop.entry.guard, guard), hazard.loop, hazard.origin});
    }
    if (only_leaves && !is_reference) continue;
    graph_.anchor = graph_.Bool(true);
    const Term reached = graph_.MakeAt(loop.level, Kind::kReached, graph_.catalogue.boolean(),
                                       loop.level, {loop.repeats});
    hazard.guard = And(graph_, reached, hazard.guard);
    waiting.push_back(hazard);
  }
  return done;
}

std::optional<std::string> Hazards::FindNew(const Hazards& reference) const {
  absl::flat_hash_map<Term, std::vector<Term>> guards;
  for (const Hazard& hazard : reference.WithLoopsInGuards(true))
    guards[hazard.key].push_back(hazard.guard);
  for (const Hazard& hazard : WithLoopsInGuards(false)) {
    Term uncovered = hazard.guard;
    for (Term key = hazard.key; uncovered != graph_.Bool(false);) {
      const std::vector<Term>& covering = guards[key];
      graph_.budget.Spend(1 + covering.size() / 64);
      if (std::ranges::find(covering, hazard.guard) != covering.end()) break;
      for (const Term guard : covering)
        uncovered = Ite(graph_, guard, graph_.Bool(false), uncovered);
      if (uncovered == graph_.Bool(false)) break;
      // Memory that the reference reads whole is there in every part.
      if ((RiskOf(key) != Risk::kAddress && RiskOf(key) != Risk::kRace) ||
          !key->args[0]->is(Kind::kChain)) {
        return absl::StrCat("the candidate's ", OpcodeName(hazard.origin.opcode), " at %",
                            hazard.origin.id, " ", Describe(RiskOf(key)),
                            ", where the reference is not shown to");
      }
      Terms subjects(key->args.begin(), key->args.end());
      subjects[0] = subjects[0]->args[0];
      key = graph_.Make(Kind::kHazard, key->type, key->payload, subjects);
    }
  }
  return std::nullopt;
}

}  // namespace shadercache::prover
