#pragma once

#include "compiler/prover/terms/graph.h"

namespace shadercache::prover {

/// An instruction of SPIR-V, apart from the values that it reads.
struct Operation {
  /// Added to the number of an instruction of GLSL.std.450, to make its code.
  static constexpr uint32_t kGlsl = 1 << 16;

  /// An opcode, or as above.
  uint32_t code = 0;
  Precision precision = Precision::kFull;
  /// Of its literals and decorations, and of its types where their signedness could matter.
  Signature detail = 0;

  bool is_relaxed() const { return precision != Precision::kFull; }
  uint64_t payload() const {
    return uint64_t{detail} << 32 | static_cast<uint32_t>(precision) << 30 | code;
  }
  static Operation Of(Term term) {
    return {static_cast<uint32_t>(term->payload % (1 << 30)),
            static_cast<Precision>(term->payload >> 30 & 3),
            static_cast<Signature>(term->payload >> 32)};
  }
};

inline bool IsPlain(Term term, uint32_t code) {
  return term->is(Kind::kOperation) && term->payload == code;
}

/// The result of an operation with no effects, in normal form. Every rule holds bit for bit, so
/// floats have hardly any but the order of operands and the negation of comparisons.
Term Apply(Graph& graph, Operation operation, const Type* type, TermSpan args);
inline Term Apply(Graph& graph, Operation operation, const Type* type,
                  std::initializer_list<Term> args) {
  return Apply(graph, operation, type, TermSpan(args.begin(), args.size()));
}

/// Whether the order of a term's arguments does not matter.
bool IsCommutative(Term term);

}  // namespace shadercache::prover
