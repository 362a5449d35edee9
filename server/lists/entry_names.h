#pragma once

#include "server/lists/shader_table.h"
#include "storage/store.h"

namespace shadercache {

/// An entry keeps this many names, and then one more for each further project, up to twice that.
inline constexpr size_t kNamesOfAnEntry = 32;

/// Adds to each entry the names under which those requests asked for it, so that it stays in their
/// projects' lists when the requests have left the history.
absl::Status StoreNewNames(std::span<const internal::RequestRecord> requests,
                           const ShaderTable& shaders, Store& store);

}  // namespace shadercache
