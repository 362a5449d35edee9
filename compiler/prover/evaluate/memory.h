#pragma once

#include "compiler/prover/evaluate/context.h"

namespace shadercache::prover {

/// A pointer, with the id that an instruction names it by.
struct Pointer {
  Term term;
  Id id;
};

/// The memory operands of one access.
struct Access {
  uint32_t mask = 0;
  uint32_t alignment = 0;
  Terms scopes;
};

/// Variables, and what is done through pointers.
///
/// What only the invocation can see is a cell. Memory that nothing writes has the same contents
/// throughout. All other memory may be one and the same: a store is an effect, and a load depends
/// on all effects before it.
class Memory {
 public:
  explicit Memory(Context& context) : context_(context), graph_(context.graph) {}

  /// The pointer to a global variable.
  Term DeclareGlobal(const Instruction& variable, Term initializer);
  /// The pointer to a function's variable. Unless `is_fresh`, it holds what it did at the end of
  /// the last call from the same place, as it does once the function is inlined.
  Term DeclareLocal(const Instruction& variable, Cell cell, Term initializer, bool is_fresh);

  Term Chain(const Instruction& chain, Term base, TermSpan indices);
  Term Load(Pointer pointer, const Access& access = {});
  void Store(Pointer pointer, Term value, const Access& access = {});
  /// Whether it points into a cell.
  static bool IsLocal(Term pointer);
  static bool IsSameObject(Term a, Term b);

  /// Notes the risks of indexing a value of `type`.
  void NoteIndex(const Type* type, Term index, bool is_external = false);
  /// Notes that of accessing a pointer, image or sampler without NonUniform.
  void NoteUse(Term operand, Id id);
  /// Notes that of relying on the descriptor or address behind a pointer.
  void NoteAddress(Term pointer);

 private:
  struct Object {
    /// Its type, as declared.
    Id type = 0;
    Marks marks = 0;
    /// Of a cell: its decorations that speak of what it holds, such as RestrictPointer.
    Signature promises = 0;
    bool is_constant = false;
    /// It is reached through a descriptor or an address, either of which may be invalid.
    bool is_external = false;
    bool is_dropped = false;
  };
  struct Address {
    Term root;
    Terms path;
    Object object;
    /// The declared type at the path's end, and the marks on the way there.
    Id type;
    Marks marks;
    /// How many of the path's last indices have just one element to choose.
    size_t sole_members = 0;
  };

  Term DeclareCell(const Instruction& variable, Cell cell, Term initial);
  Term View(Term pointer, Id id);
  Address Resolve(Pointer pointer, const Access& access);
  void NoteAlignment(Term pointer, const Address& address, uint32_t alignment);
  bool IsReadOnly(const Instruction& variable) const;
  Term RelaxMembers(Term value, Id type);
  Operation Describe(spv::Op op, const Access& access);
  void NoteUnmarked(Term resource, Id id);
  bool IsMarkedAnywhere(Id id) const;

  Context& context_;
  Graph& graph_;
  /// By the pointer to each.
  absl::flat_hash_map<Term, Object> objects_;
};

}  // namespace shadercache::prover
