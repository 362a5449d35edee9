#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shadercache {

/// One zstd frame.
std::string Compress(std::string_view data);

/// Empty for a damaged frame, or one that claims to hold more than the largest blob.
std::optional<std::string> Decompress(std::string_view frame);

}  // namespace shadercache
