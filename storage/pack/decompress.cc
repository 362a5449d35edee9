#include "storage/pack/decompress.h"

#include <array>
#include <atomic>

#include <zstd.h>

#include "storage/pack/format.h"

namespace shadercache::pack {
namespace {

// Making a context costs more than a shader's worth of work, so some are kept. They are not
// thread_local, since MinGW frees the memory of one before it runs its destructor.
std::array<std::atomic<ZSTD_DCtx*>, 16> spare_contexts;

ZSTD_DCtx* TakeContext() {
  for (std::atomic<ZSTD_DCtx*>& spare : spare_contexts) {
    if (ZSTD_DCtx* const context = spare.exchange(nullptr)) return context;
  }
  return ZSTD_createDCtx();
}

void KeepContext(ZSTD_DCtx* context) {
  for (std::atomic<ZSTD_DCtx*>& spare : spare_contexts) {
    if (ZSTD_DCtx* none = nullptr; spare.compare_exchange_strong(none, context)) return;
  }
  ZSTD_freeDCtx(context);
}

}  // namespace

bool Decompress(std::string_view frame, const ZSTD_DDict* dictionary, std::string& out) {
  // The codes for an unknown size and for an error are both huge.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxUnpackedBytes) return false;
  out.resize(size);
  ZSTD_DCtx* const context = TakeContext();
  const size_t unpacked =
      ZSTD_decompress_usingDDict(context, out.data(), size, frame.data(), frame.size(), dictionary);
  KeepContext(context);
  return unpacked == size;
}

}  // namespace shadercache::pack
