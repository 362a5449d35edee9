#include "compiler/prover/terms/graph.h"

#include <algorithm>

namespace shadercache::prover {
namespace {

uint32_t HashOf(const Node& node) {
  uint64_t hash = node.payload;
  const auto mix = [&](uint64_t word) { hash = (hash ^ hash >> 29 ^ word) * 0xbf58476d1ce4e5b9; };
  mix(0);
  mix(node.type->id << 8 | static_cast<uint32_t>(node.kind));
  for (const Term arg : node.args) mix(arg->id);
  return hash >> 32;
}

bool IsCondition(const Node& node) {
  return node.type->form == Type::kBool && !node.is(Kind::kConstant) && !node.is(Kind::kDecision);
}

// Works out what a new node inherits from its arguments.
void Summarize(Node& node) {
  const bool has_own_level =
      node.is_sealed() && !node.is(Kind::kConvergent) && !node.is(Kind::kTangle);
  for (const Term arg : node.args) {
    if (!has_own_level) node.level = std::max(node.level, arg->level);
    node.is_tainted |= arg->is_tainted;
    node.is_unstable |= arg->is_unstable;
    if (node.is_sealed()) continue;
    node.newest_condition = std::max(node.newest_condition, arg->newest_condition);
    node.conditions |= arg->conditions;
  }
  if (node.is(Kind::kDecision))
    node.tree_size = std::min(1 + node[1]->tree_size + node[2]->tree_size, UINT16_MAX);
  if (node.is(Kind::kUndefined)) node.is_tainted = true;
  // Memory keeps whatever it was given, and the effects that gave it are compared anyway.
  if (node.is(Kind::kEffect) || node.is(Kind::kContents))
    node.is_tainted = node.is_unstable = false;
  node.is_unstable |= node.is_tainted;
  if (IsCondition(node)) {
    node.newest_condition = node.id;
    node.conditions |= uint64_t{1} << (node.id * 0x9e3779b9 >> 26);
  }
}

}  // namespace

Graph::Graph(Catalogue& catalogue, Budget& budget) : catalogue(catalogue), budget(budget) {
  nodes_.reserve(400);
  false_ = Constant(catalogue.boolean(), 0);
  anchor = true_ = Constant(catalogue.boolean(), 1);
}

bool Graph::Same::operator()(Term a, Term b) const {
  return a->hash == b->hash && a->kind == b->kind && a->type == b->type &&
         a->payload == b->payload && std::ranges::equal(a->args, b->args);
}

Term Graph::Index(uint32_t i) {
  if (i >= small_indices_.size()) return Constant(catalogue.index(), i);
  Term& known = small_indices_[i];
  if (known == nullptr) known = Constant(catalogue.index(), i);
  return known;
}

Term Graph::Intern(Node node) {
  // Memory is counted as steps too, so that the budget bounds it.
  constexpr uint64_t kStepsToKeep = 3;
  budget.Spend(1 + node.args.size() / 4);
  node.hash = HashOf(node);
  node.id = nodes_.size() + 1;
  const Term term = *nodes_.lazy_emplace(&node, [&](const auto& insert) {
    std::pmr::polymorphic_allocator<> allocator(&arena_);
    Node* const kept = allocator.new_object<Node>(node);
    if (!node.args.empty()) {
      Term* const args = allocator.allocate_object<Term>(node.args.size());
      kept->args = {args, std::ranges::copy(node.args, args).out};
    }
    kept->origin = origin;
    Summarize(*kept);
    insert(kept);
  });
  if (term->id != node.id) return term;
  budget.Spend(kStepsToKeep);
  if (IsCondition(*term)) Rank(term);
  return term;
}

// A constant if there is none.
Term Graph::LowestCondition(Term term) {
  if (!term->is(Kind::kDecision))
    return term->is(Kind::kUndefined) || term->id <= loop_starts_[term->level] ? true_ : term;
  return Remember(kLowest, term, term, latest_loop_start_, [&] {
    Term lowest = true_;
    for (const Term arg : term->args) {
      const Term other = LowestCondition(arg);
      if (other->rank != 0 && (lowest->rank == 0 || other->rank < lowest->rank)) lowest = other;
    }
    return lowest;
  });
}

void Graph::Rank(Term condition) {
  constexpr uint64_t kSpacing = uint64_t{1} << 38;
  // It is decided last, where it can be seen to stand for any value.
  if (condition->is(Kind::kUndefined)) {
    condition->rank = 1;
    return;
  }
  const Term lowest = LowestCondition(anchor);
  const Term above = lowest->rank == 0 ? true_ : lowest;
  const Term below = std::exchange(below_[above], condition);
  below_[condition] = below;
  const uint64_t floor = below == nullptr ? 1 : below->rank;
  const uint64_t gap = (above == true_ ? UINT64_MAX : above->rank) - floor;
  condition->rank = floor + std::min(gap / 2, kSpacing);
  if (gap > 1) return;
  budget.Spend(below_.size() / 4);
  uint64_t rank = below_.size() * kSpacing;
  for (Term each = below_[true_]; each != nullptr; each = below_[each])
    each->rank = rank -= kSpacing;
}

}  // namespace shadercache::prover
