#include "client/library/heap.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace shadercache::library {
namespace {

// Blocks point to their allocator, so none is ever freed.
struct KeptAllocator {
  shc_allocator functions;
  const KeptAllocator* earlier;
};

struct alignas(16) BlockHeader {
  // Null for malloc.
  const KeptAllocator* source;
  size_t size;
};

std::atomic<const KeptAllocator*> current_allocator = nullptr;
std::atomic<const KeptAllocator*> latest_allocator = nullptr;

BlockHeader* HeaderOf(void* memory) { return static_cast<BlockHeader*>(memory) - 1; }

}  // namespace

void SetAllocator(const shc_allocator* allocator) {
  if (allocator == nullptr) return current_allocator.store(nullptr);
  auto* const kept = static_cast<KeptAllocator*>(std::malloc(sizeof(KeptAllocator)));
  if (kept == nullptr) std::abort();
  // The list is only for leak checkers to follow.
  *kept = {*allocator, latest_allocator.exchange(kept)};
  current_allocator = kept;
}

}  // namespace shadercache::library

using namespace shadercache::library;

void* shadercache_malloc(size_t size) {
  const KeptAllocator* const source = current_allocator.load(std::memory_order_acquire);
  const size_t total = size + sizeof(BlockHeader);
  if (total < size) std::abort();
  void* const block = source == nullptr ? std::malloc(total)
                                        : source->functions.allocate(source->functions.user, total);
  if (block == nullptr) std::abort();
  return &(*static_cast<BlockHeader*>(block) = {source, size}) + 1;
}

void* shadercache_calloc(size_t count, size_t size) {
  if (size != 0 && count > SIZE_MAX / size) std::abort();
  return std::memset(shadercache_malloc(count * size), 0, count * size);
}

void* shadercache_realloc(void* memory, size_t size) {
  void* const moved = shadercache_malloc(size);
  if (memory != nullptr) std::memcpy(moved, memory, std::min(size, HeaderOf(memory)->size));
  shadercache_free(memory);
  return moved;
}

void shadercache_free(void* memory) {
  if (memory == nullptr) return;
  BlockHeader* const block = HeaderOf(memory);
  if (block->source == nullptr) return std::free(block);
  const shc_allocator& source = block->source->functions;
  source.deallocate(source.user, block, block->size + sizeof(BlockHeader));
}
