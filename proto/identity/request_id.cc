#include "proto/identity/request_id.h"

#include <string>

namespace shadercache {
namespace {

// The label keeps one kind of name from ever being taken for another.
Digest Hash(std::string_view label, const Digest& first, std::string_view second) {
  std::string bytes;
  bytes.reserve(label.size() + Digest::kSize + second.size());
  return Digest::Of(bytes.append(label).append(first.view()).append(second));
}

}  // namespace

Digest RequestId(const Digest& input, std::string_view encoded_options) {
  return Hash("shadercache request 1\n", input, encoded_options);
}

Digest CacheKey(const Digest& request_id, const Digest& fingerprint) {
  return Hash("shadercache key 1\n", request_id, fingerprint.view());
}

}  // namespace shadercache
