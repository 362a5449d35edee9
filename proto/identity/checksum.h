#pragma once

#include <cstdint>
#include <string_view>

namespace shadercache {

/// XXH3, which catches damage as well as a digest does, in a tenth of the time. It is the same on
/// every machine and in every version, so it may be stored.
uint64_t Xxh3(std::string_view bytes);

}  // namespace shadercache
