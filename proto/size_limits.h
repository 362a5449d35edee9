#pragma once

#include <cstddef>

namespace shadercache {

// The limits that cache.proto states.

inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kMaxBlobBytes = 64 * kMiB;
/// Also the size of a chunk.
inline constexpr size_t kMaxInlineBytes = 1 * kMiB;
inline constexpr size_t kMaxReflectionBytes = 2 * kMiB;
/// How full a message of several items is packed, of the 4 MiB that stock gRPC takes.
inline constexpr size_t kMessageBudgetBytes = 3 * kMiB;
inline constexpr size_t kMaxBatchItems = 1024;
/// In one call of CheckPack.
inline constexpr size_t kMaxPackedShaders = 32768;
inline constexpr size_t kMaxNameBytes = 1024;
inline constexpr size_t kMaxPasses = 512;
inline constexpr size_t kMaxGuards = 8;
inline constexpr size_t kMaxDefines = 1024;
inline constexpr size_t kMaxSourceFiles = 4096;

}  // namespace shadercache
