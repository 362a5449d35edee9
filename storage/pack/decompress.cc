#include "storage/pack/decompress.h"

#include <algorithm>
#include <array>
#include <atomic>

#include <zstd.h>
#include <zstd_errors.h>

#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

// A frame that claims more has to fill this much before it gets four times the room.
constexpr size_t kFirstRoom = 1 << 20;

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

bool Decompress(std::string_view frame, const ZSTD_DDict* dictionary, std::string& out,
                size_t max_bytes) {
  // The codes for an unknown size and for an error are both huge.
  const auto claimed = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (claimed > max_bytes) return false;
  ZSTD_DCtx* const context = TakeContext();
  if (context == nullptr) return false;
  size_t unpacked = 0;
  for (size_t room = kFirstRoom;; room *= 4) {
    out.resize(std::min<size_t>(room, claimed));
    unpacked = ZSTD_decompress_usingDDict(context, out.data(), out.size(), frame.data(),
                                          frame.size(), dictionary);
    if (room >= claimed || ZSTD_getErrorCode(unpacked) != ZSTD_error_dstSize_tooSmall) break;
  }
  KeepContext(context);
  return unpacked == claimed;
}

bool DecompressShader(std::string_view frame, const ZSTD_DDict* dictionary, size_t max_bytes,
                      std::string& shader) {
  std::string coded;
  return Decompress(frame, dictionary, coded, MaxTranscodedBytes(max_bytes)) &&
         Untranscode(coded, max_bytes, shader);
}

}  // namespace shadercache::pack
