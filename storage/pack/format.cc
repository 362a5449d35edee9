#include "storage/pack/format.h"

#include <zlib.h>

#include <cstddef>

namespace shadercache::pack {

uint32_t Checksum(const Header& header) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(&header), offsetof(Header, checksum));
}

uint32_t Checksum(const ShortId& id, std::string_view bytes) {
  const uLong of_id = crc32_z(0, id.data(), id.size());
  // A null pointer would start it again.
  return bytes.empty() ? of_id
                       : crc32_z(of_id, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace shadercache::pack
