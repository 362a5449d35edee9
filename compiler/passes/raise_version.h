#pragma once

#include <optional>

#include "compiler/spirv/module.h"

namespace shadercache::passes {

struct VersionNeed {
  const char* capability;
  uint32_t version;
};

/// The capability that needs the highest version above the module's own, counting none for which
/// the module declares an extension. Empty if there is none.
std::optional<VersionNeed> FindVersionNeed(const spirv::Module& module);

/// Sets the version in the header. From 1.4 an entry point must list every variable that it uses,
/// and storage buffers need their own storage class, so it sees to both. Preserves behaviour.
/// Both are deterministic, and safe on a module that has not been validated.
void RaiseVersion(spirv::Module& module, uint32_t version);

}  // namespace shadercache::passes
