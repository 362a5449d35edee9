#pragma once

// Where the library's memory comes from. Each block remembers its allocator, so an engine may set
// one at any time.

#include <cstddef>

#include "shadercache/shadercache.h"

// The bundled C libraries are compiled to call these in place of the standard ones. They end the
// process rather than return null.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* shadercache_malloc(size_t size);
void* shadercache_calloc(size_t count, size_t size);
void* shadercache_realloc(void* memory, size_t size);
void shadercache_free(void* memory);
}
// NOLINTEND(readability-identifier-naming)

namespace shadercache::library {

/// Null for malloc. Thread-safe.
void SetAllocator(const shc_allocator* allocator);

}  // namespace shadercache::library
