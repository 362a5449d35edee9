#pragma once

#include <cstdlib>

namespace shadercache::testing {

/// `usual`, or with SHADERCACHE_LONG_TESTS set, `longer`.
inline int Rounds(int usual, int longer) {
  return std::getenv("SHADERCACHE_LONG_TESTS") == nullptr ? usual : longer;
}

}  // namespace shadercache::testing
