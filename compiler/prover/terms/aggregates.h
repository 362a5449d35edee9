#pragma once

#include "compiler/prover/terms/graph.h"

// Vectors, matrices, arrays and structures. Whoever indexes one answers for the bounds.

namespace shadercache::prover {

Term Tuple(Graph& graph, const Type* type, TermSpan elements);
/// The value of OpConstantNull.
Term Zero(Graph& graph, const Type* type);

/// A constant index in one type, whichever it came in.
Term AsIndex(Graph& graph, Term index);
/// Whether `index` is a constant within the known length of `type`.
bool IsWithin(const Type* type, Term index);

Term Element(Graph& graph, Term aggregate, Term index);
inline Term Element(Graph& graph, Term aggregate, uint32_t i) {
  return aggregate->is(Kind::kTuple) && i < aggregate->args.size()
             ? aggregate->args[i]
             : Element(graph, aggregate, graph.Index(i));
}
/// `aggregate` with `value` in place of what the indices of `path` lead to.
Term Update(Graph& graph, Term aggregate, TermSpan path, Term value);

/// The aggregate of `element(i)` for each `i` of a type with a known length.
template <typename MakeElement>
Term Generate(Graph& graph, const Type* type, MakeElement element) {
  const Budget::Level level(graph.budget);
  Terms elements(type->length);
  for (uint32_t i = 0; i < type->length; ++i) elements[i] = element(i);
  return Tuple(graph, type, elements);
}

/// `value` with `change(leaf)` in place of each part that is not split further.
template <typename Change>
Term MapLeaves(Graph& graph, Term value, const Change& change) {
  if (!value->type->is_split) return change(value);
  return Generate(graph, value->type,
                  [&](uint32_t i) { return MapLeaves(graph, Element(graph, value, i), change); });
}

/// `Ite` for values of any type.
Term Choose(Graph& graph, Term test, Term then, Term otherwise);

}  // namespace shadercache::prover
