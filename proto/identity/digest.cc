#include "proto/identity/digest.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

// The newer interface allocates for every hash, which costs more than hashing a key does.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

namespace shadercache {

Digest Digest::Of(std::string_view data) {
  Digest digest;
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, data.data(), data.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.bytes_.data()), &state);
  return digest;
}

std::optional<Digest> Digest::FromBytes(std::string_view bytes) {
  if (bytes.size() != kSize) return std::nullopt;
  Digest digest;
  std::ranges::copy(bytes, digest.bytes_.begin());
  return digest;
}

std::optional<Digest> Digest::FromHex(std::string_view hex) {
  if (hex.size() != 2 * kSize || !std::ranges::all_of(hex, absl::ascii_isxdigit)) {
    return std::nullopt;
  }
  // Abseil's old and current versions have no undeprecated function for this in common.
  Digest digest;
  for (size_t i = 0; i < kSize; ++i) {
    uint8_t byte = 0;
    std::from_chars(hex.data() + 2 * i, hex.data() + 2 * i + 2, byte, 16);
    digest.bytes_[i] = static_cast<char>(byte);
  }
  return digest;
}

std::string Digest::hex() const { return absl::BytesToHexString({bytes_.data(), kSize}); }

}  // namespace shadercache
