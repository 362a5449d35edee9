#pragma once

#include <optional>
#include <span>

#include "compiler/prover/budget.h"
#include "compiler/prover/module/routine.h"
#include "compiler/prover/terms/types.h"
#include "compiler/spirv/index.h"

namespace shadercache::prover {

using spirv::Id;
using spirv::Instruction;

/// The decorations that the evaluator treats apart, as bits.
enum Mark : uint8_t {
  kRelaxed = 1 << 0,
  kNonUniform = 1 << 1,
  kNoContraction = 1 << 2,
  kCoherent = 1 << 3,
  kVolatile = 1 << 4,
  kAliased = 1 << 5,
  kNonWritable = 1 << 6,
  /// Any other that can change what a shader does.
  kOtherDecoration = 1 << 7,
};
using Marks = uint8_t;

/// What a module declares, in terms that do not depend on its ids or names.
class Program {
 public:
  /// All three must outlive it. Stops at a declaration that the prover does not know.
  Program(const spirv::Module& module, Catalogue& catalogue, Budget& budget);

  const spirv::Module& module() const { return index_.module(); }
  const spirv::Index& index() const { return index_; }
  const Instruction& operator[](Id id) const { return index_[id]; }

  /// Of a type.
  const Type* Shape(Id type);
  /// How RelaxedPrecision would cut a type's numbers short. Full if it has none, or is a structure.
  Precision RelaxedPrecisionOf(Id type) const;
  /// Of a type, constant, string or global variable, with its layout and all its decorations.
  Signature Describe(Id id);
  /// Of the decorations of `id` that have any of the marks in `wanted`.
  Signature DescribeDecorations(Id id, Marks wanted);

  Marks MarksOf(Id id) const { return id < facts_.size() ? facts_[id].marks : 0; }
  Marks MemberMarks(Id structure, uint32_t member) const;
  /// Those of every member at any depth of a type.
  Marks NestedMarks(Id type) const { return facts_.at(type).nested_marks; }
  /// Those of everything in the module.
  Marks all_marks() const { return all_marks_; }
  /// Whether any image is declared coherent, and whether any is volatile.
  Marks image_marks() const { return image_marks_; }
  bool Declares(spv::Capability capability) const;

  const Routine& RoutineOf(Id function);

 private:
  struct Decoration {
    uint32_t member;
    /// Its kind, then its operands.
    std::span<const uint32_t> words;
    bool has_ids;
  };
  struct Facts {
    const Type* shape = nullptr;
    Signature signature = 0;
    Marks marks = 0;
    Marks nested_marks = 0;
  };

  void NoteDecorations(const Instruction& global);
  void Decorate(Id target, const Decoration& decoration);
  void NoteNestedMarks(const Instruction& global);
  Type MakeShape(const Instruction& type);

  Catalogue& catalogue_;
  Budget& budget_;
  /// A copy in which newer instructions have their results, if the module has any.
  const std::optional<spirv::Module> completed_;
  const spirv::Index index_;
  std::vector<Facts> facts_;
  absl::flat_hash_map<Id, absl::InlinedVector<Decoration, 2>> decorations_;
  absl::flat_hash_map<Id, std::unique_ptr<Routine>> routines_;
  Marks all_marks_ = 0;
  Marks image_marks_ = 0;
};

}  // namespace shadercache::prover
