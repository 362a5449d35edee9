#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler/spirv/index.h"

namespace shadercache::spirv {

/// Follows a descriptor forwards through a valid, legal module, which must outlive it unchanged.
class DerivedHandles {
 public:
  explicit DerivedHandles(const Index& index);

  /// `handle`, and every pointer, image and sampled image that is made from it, in any function.
  std::vector<Id> From(Id handle) const;
  /// The instructions in blocks that take `id` as a value.
  std::span<const Instruction* const> UsersOf(Id id) const;

 private:
  const Index& index_;
  absl::flat_hash_map<Id, std::vector<const Instruction*>> users_;
};

}  // namespace shadercache::spirv
