#include "compiler/prover/evaluate/streams.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/rewriting.h"

namespace shadercache::prover {

Term Streams::Stream(Graph& graph, Site site, uint8_t level, Term first) {
  const Assumption& assumed = sites_[site];
  const bool is_tainted = assumed.is_tainted || first->is_tainted;
  const uint64_t payload = uint64_t{assumed.group} << 9 | uint64_t{is_tainted} << 8 | level;
  return graph.MakeAt(level, Kind::kStream, first->type, payload, {first}, is_tainted);
}

Term Streams::Carry(Graph& graph, Site site, const Setting& entry, Term first) {
  if (!sites_[site].changes) return first;
  if (!first->type->is_split)
    return Stream(graph, site, entry.level, Under(graph, first, entry.guard));
  return Generate(graph, first->type, [&](uint32_t i) {
    return Carry(graph, Within(site, i), entry, Element(graph, first, i));
  });
}

bool Streams::Check(Graph& graph, Site site, const Setting& latch, Term first, Term value,
                    Term next) {
  if (value == first && next == first) return true;
  bool holds = true;
  if (first->type->is_split) {
    const Budget::Level level(graph.budget);
    for (uint32_t i = 0; i < first->type->length; ++i) {
      const Term first_part = Element(graph, first, i);
      const Term part = Element(graph, value, i);
      holds &= Check(graph, Within(site, i), latch, first_part, part, Element(graph, next, i));
    }
  } else if (next = Under(graph, next, latch.guard); value != first) {
    Define(site, value, next);
  } else {
    holds = next == Under(graph, first, latch.guard);
  }
  if (!holds) sites_[site].changes = found_change_ = true;
  return holds;
}

bool Streams::Settle(bool is_complete) {
  // One module may have found the change a round before the other, and so have been told apart
  // from it for no good reason.
  if ((std::exchange(found_change_, false) && groups_ > 0) || !is_complete) {
    for (Assumption& each : sites_.facts()) each = {.changes = each.changes, .plan = each.plan};
    groups_ = 0;
    return false;
  }
  bool settled = true;
  absl::flat_hash_map<Term, Term> first_rules;
  absl::flat_hash_map<std::pair<Term, Term>, uint32_t> new_groups;
  for (const auto& [site, stream, next] : members_) {
    if (next->is_tainted && !stream->is_tainted) {
      sites_[site].is_tainted = true;
      settled = false;
    }
    if (first_rules.try_emplace(stream, next).first->second == next) continue;
    const auto [group, is_new] = new_groups.try_emplace({stream, next}, groups_ + 1);
    groups_ += is_new ? 1 : 0;
    sites_[site].group = group->second;
    settled = false;
  }
  return settled;
}

Term Streams::NextOf(Term stream) const {
  const auto found = std::ranges::find(members_, stream, &Member::stream);
  return found == members_.end() ? nullptr : found->next;
}

}  // namespace shadercache::prover
