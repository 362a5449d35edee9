#pragma once

#include <cstdint>
#include <string_view>

namespace shadercache {

/// XXH3, which catches damage as well as a digest does, in a tenth of the time.
uint64_t Xxh3(std::string_view bytes);

}  // namespace shadercache
