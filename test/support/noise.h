#pragma once

#include <random>
#include <string>

namespace shadercache::testing {

/// Bytes that do not compress.
inline std::string Noise(size_t seed, size_t size) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

}  // namespace shadercache::testing
