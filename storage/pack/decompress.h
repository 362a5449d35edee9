#pragma once

#include <string>
#include <string_view>

#include "storage/pack/format.h"

struct ZSTD_DDict_s;

namespace shadercache::pack {

/// Unpacks one zstd frame into `out`. `dictionary` may be null. Returns false if the frame is
/// damaged, or holds over `max_bytes`. Memory is taken for what it holds, and not for what it
/// claims. Thread-safe.
bool Decompress(std::string_view frame, const ZSTD_DDict_s* dictionary, std::string& out,
                size_t max_bytes = kMaxUnpackedBytes);

/// Likewise for a frame of a transcoded shader, of at most `max_bytes` itself.
bool DecompressShader(std::string_view frame, const ZSTD_DDict_s* dictionary, size_t max_bytes,
                      std::string& shader);

}  // namespace shadercache::pack
