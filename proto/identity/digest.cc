#include "proto/identity/digest.h"

#include <algorithm>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <openssl/evp.h>

namespace shadercache {

Digest Digest::Of(std::string_view data) {
  // Looking the algorithm up costs more than hashing a key does, so it is done once.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  Digest digest;
  auto* out = reinterpret_cast<unsigned char*>(digest.bytes_.data());
  // With no hash, every shader would have the same name.
  if (EVP_Digest(data.data(), data.size(), out, nullptr, sha256, nullptr) != 1) std::abort();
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
  return FromBytes(absl::HexStringToBytes(std::string(hex)));
}

std::string Digest::hex() const { return absl::BytesToHexString({bytes_.data(), kSize}); }

}  // namespace shadercache
