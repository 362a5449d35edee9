#include "storage/compression.h"

#include <memory>

#include <zstd.h>

#include "proto/size_limits.h"

namespace shadercache {

// Making a context costs more than a shader's worth of work, so each thread keeps its own.

std::string Compress(std::string_view data) {
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                ZSTD_freeCCtx);
  std::string frame(ZSTD_compressBound(data.size()), '\0');
  frame.resize(ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), data.data(),
                                 data.size(), ZSTD_CLEVEL_DEFAULT));
  return frame;
}

std::optional<std::string> Decompress(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  // The codes for an unknown size and for an error are both huge.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxBlobBytes) return std::nullopt;
  std::string data(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), data.data(), size, frame.data(), frame.size()) != size) {
    return std::nullopt;
  }
  return data;
}

}  // namespace shadercache
