#pragma once

#include <string>
#include <string_view>

struct ZSTD_DDict_s;

namespace shadercache::pack {

/// Unpacks one zstd frame into `out`. `dictionary` may be null. Returns false if the frame is
/// damaged, or holds over `kMaxUnpackedBytes`. Thread-safe.
bool Decompress(std::string_view frame, const ZSTD_DDict_s* dictionary, std::string& out);

}  // namespace shadercache::pack
