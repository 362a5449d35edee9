#include "proto/identity/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace shadercache {

uint64_t Xxh3(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace shadercache
