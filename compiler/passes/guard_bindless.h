#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "compiler/spirv/module.h"
#include "compiler/spirv/uses.h"
#include "proto/identity/options.h"

namespace shadercache::passes {

struct GuardedTable {
  /// The type ids of the default textures, as given or as found.
  std::vector<uint32_t> default_types;
  /// The pointers, images and sampled images that come from the table.
  spirv::IdSet handles;
};

/// Adds the read-only storage buffer `{ uint length; uint type_ids[]; }`, and has each access to
/// the table take its slot only if the index, as unsigned, is below `length` and the slot's type id
/// is that of the access, or depth for one of floats. Otherwise it takes the slot at `length` plus
/// that type's position among the default types. NonUniform carries over, and a table with a size
/// loses it. Deterministic. `module` must be valid and legal. Empty, with nothing changed, if the
/// module declares nothing at the table's binding.
///
/// Returns InvalidArgument if the table is no array of textures, the metadata's binding is taken,
/// or a type that is used has no default; and FailedPrecondition if the whole table is handed to a
/// function, which inlining cures.
absl::StatusOr<std::optional<GuardedTable>> GuardBindless(spirv::Module& module,
                                                          const BindlessGuard& guard);

}  // namespace shadercache::passes
