#include "compiler/prover/terms/aggregates.h"

#include <algorithm>

#include "compiler/prover/terms/decisions.h"

namespace shadercache::prover {
namespace {

// The aggregate that `elements` were taken from, all and in order. Null if there is none.
Term SourceOf(const Type* type, TermSpan elements) {
  if (elements.empty() || !elements[0]->is(Kind::kElement)) return nullptr;
  const Term source = elements[0]->args[0];
  for (size_t i = 0; i < elements.size(); ++i) {
    const Node& element = *elements[i];
    if (!element.is(Kind::kElement) || element[0] != source || !element[1]->is(Kind::kConstant) ||
        element[1]->payload != i)
      return nullptr;
  }
  return source->type == type ? source : nullptr;
}

void RequireAggregate(const Type* type, Term index) {
  if (type->form == Type::kSequence || (type->form == Type::kStruct && IsWithin(type, index)))
    return;
  throw Stop{Outcome::kUnsupported, "an index goes into a type that the prover cannot index"};
}

}  // namespace

Term Tuple(Graph& graph, const Type* type, TermSpan elements) {
  if (std::ranges::all_of(elements, [](Term each) { return each->is(Kind::kUndefined); }))
    return graph.Undefined(type);
  if (const Term source = SourceOf(type, elements)) return source;
  return graph.Make(Kind::kTuple, type, 0, elements);
}

Term Zero(Graph& graph, const Type* type) {
  if (!type->is_split) return graph.Constant(type, 0);
  return Generate(graph, type, [&](uint32_t i) { return Zero(graph, type->Element(i)); });
}

Term AsIndex(Graph& graph, Term index) {
  const bool fits = index->is(Kind::kConstant) &&
                    index->payload <= std::min<uint64_t>(index->type->mask() >> 1, INT32_MAX);
  return fits ? graph.Index(index->payload) : index;
}

bool IsWithin(const Type* type, Term index) {
  // Indices are signed, whatever their type says.
  return index->is(Kind::kConstant) && index->payload < type->length &&
         index->payload <= index->type->mask() >> 1;
}

Term Element(Graph& graph, Term aggregate, Term index) {
  RequireAggregate(aggregate->type, index);
  index = AsIndex(graph, index);
  const Type* const type = aggregate->type->Element(index->payload);
  const bool is_within = IsWithin(aggregate->type, index);
  while (aggregate->is(Kind::kUpdate)) {
    graph.budget.Spend();
    const Node& update = *aggregate;
    if (update[1] == index && graph.IsReliable(index)) return update[2];
    if (!is_within || !IsWithin(aggregate->type, update[1])) break;
    aggregate = update[0];
  }
  // An index out of bounds can give another value under robust access, so none of these apply.
  if (is_within) {
    if (aggregate->is(Kind::kTuple)) return aggregate->args[index->payload];
    if (aggregate->is(Kind::kUndefined)) return graph.Undefined(type);
    if (aggregate->is(Kind::kConstant)) return Zero(graph, type);
  }
  return graph.Make(Kind::kElement, type, 0, {aggregate, index});
}

Term Update(Graph& graph, Term aggregate, TermSpan path, Term value) {
  if (path.empty()) return value;
  const Budget::Level level(graph.budget);
  const Type* const type = aggregate->type;
  RequireAggregate(type, path[0]);
  const Term index = AsIndex(graph, path[0]);
  if (path.size() > 1)
    value = Update(graph, Element(graph, aggregate, index), path.subspan(1), value);
  if (!type->is_split || !IsWithin(type, index))
    return graph.Make(Kind::kUpdate, type, 0, {aggregate, index, value});
  return Generate(graph, type, [&](uint32_t i) {
    return i == index->payload ? value : Element(graph, aggregate, i);
  });
}

Term Choose(Graph& graph, Term test, Term then, Term otherwise) {
  if (then == otherwise || test->is(Kind::kConstant) || !then->type->is_split)
    return Ite(graph, test, then, otherwise);
  return Generate(graph, then->type, [&](uint32_t i) {
    const Term first = Element(graph, then, i);
    return Choose(graph, test, first, Element(graph, otherwise, i));
  });
}

}  // namespace shadercache::prover
