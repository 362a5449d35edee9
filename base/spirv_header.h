#pragma once

#include <cstddef>

namespace shadercache {

/// The words of a SPIR-V module before its first instruction: the magic number, the version, the
/// generator, the id bound and the schema.
inline constexpr size_t kSpirvHeaderWords = 5;

}  // namespace shadercache
