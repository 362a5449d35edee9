#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "compiler/spirv/module.h"

namespace shadercache::spirv {

struct EntryPoint {
  spv::ExecutionModel model;
  Id function;
  std::string name;
  std::vector<Id> interface;
};

/// Looks up what a module says about an id. The module must outlive it, unchanged.
/// An unknown id gives an empty answer, never a crash.
class Index {
 public:
  /// In place of a member's number, for the id itself.
  static constexpr uint32_t kWhole = ~0U;

  explicit Index(const Module& module);
  explicit Index(Module&&) = delete;

  const Module& module() const { return module_; }
  const std::vector<EntryPoint>& entry_points() const { return entry_points_; }

  /// The instruction that defines `id`, or an OpNop.
  const Instruction& operator[](Id id) const;
  const Instruction& TypeOf(Id value) const { return (*this)[(*this)[value].type]; }
  /// The type that a pointer value points to.
  Id Pointee(Id pointer) const { return TypeOf(pointer)[1]; }
  /// `type` without the arrays around it.
  Id StripArrays(Id type) const;
  const Function* FindFunction(Id id) const;

  std::string Name(Id id, uint32_t member = kWhole) const;
  /// The decoration's first operand, or 0 if it has none. Empty if it is not there.
  std::optional<uint32_t> Decoration(Id id, spv::Decoration decoration,
                                     uint32_t member = kWhole) const;
  bool Has(Id id, spv::Decoration decoration, uint32_t member = kWhole) const {
    return Decoration(id, decoration, member).has_value();
  }

  /// The bits of a scalar constant, with specialization constants at their defaults.
  std::optional<uint64_t> Value(Id id) const;
  /// The number of members, elements, columns or components; 0 for an unsized array or a scalar.
  uint64_t Length(Id type) const;
  /// The type of the `i`th of those.
  Id Element(Id type, uint64_t i = 0) const;

  /// The operands of an entry point's execution mode, with constants replaced by their values.
  std::optional<Words> Mode(const EntryPoint& entry, spv::ExecutionMode mode) const;
  /// Empty for stages that have no workgroups.
  Words WorkgroupSize(const EntryPoint& entry) const;

 private:
  using Target = std::pair<Id, uint32_t>;
  using Decorations = absl::InlinedVector<std::pair<uint32_t, uint32_t>, 2>;

  void Note(const Instruction& global);
  void ApplyGroup(Id group, Target target);

  const Module& module_;
  std::vector<const Instruction*> definitions_;
  std::vector<EntryPoint> entry_points_;
  absl::flat_hash_map<Id, const Function*> functions_;
  absl::flat_hash_map<Target, const Instruction*> names_;
  absl::flat_hash_map<Target, Decorations> decorations_;
  absl::flat_hash_map<Id, uint64_t> values_;
};

}  // namespace shadercache::spirv
