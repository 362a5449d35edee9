#pragma once

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <map>
#include <optional>

#include "compiler/spirv/layout.h"

namespace shadercache::verifier {

/// Somewhere that values come from: a member of a buffer, or any other variable that is filled from
/// outside. A member of an unsized array's elements counts as that of the first element.
struct Source {
  spirv::Id variable = 0;
  uint64_t offset = 0;
  uint64_t size = 0;

  friend auto operator<=>(const Source&, const Source&) = default;
};

/// What each value of a module from `IsolateEntryPoint` is computed from, without regard to the
/// order of instructions or to branches. A value that a mask or a remainder has made small has
/// none.
class Sources {
 public:
  explicit Sources(const spirv::Index& index);

  std::vector<Source> Of(spirv::Id value) const;

 private:
  // Past this many, sources go untold.
  using Set = std::bitset<256>;
  // A value or a variable, and one member of it or `Index::kWhole`.
  using Cell = std::pair<spirv::Id, uint32_t>;
  struct Origin {
    spirv::Id variable;
    spirv::Placed placed;
  };

  std::optional<Origin> OriginOf(spirv::Id id) const;
  Origin Step(Origin origin, uint64_t position) const;
  Set SetOf(const Origin& origin);
  Cell CellBehind(spirv::Id pointer) const;
  Set Read(Cell cell) const;
  void Add(Cell cell, const Set& set);
  void Store(spirv::Id pointer, spirv::Id value);
  void Visit(const spirv::Function& function, const spirv::Instruction& instruction);

  const spirv::Index& index_;
  std::map<Source, size_t> numbers_;
  // For pointers into what is filled from outside, and for structures that were loaded from there.
  absl::flat_hash_map<spirv::Id, Origin> origins_;
  std::map<Cell, Set> sets_;
  bool changed_ = false;
};

}  // namespace shadercache::verifier
