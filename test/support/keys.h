#pragma once

#include <string>

#include "proto/identity/digest.h"

namespace shadercache::testing {

/// Another key for each number.
inline Digest KeyOf(size_t number) { return Digest::Of(std::to_string(number)); }

}  // namespace shadercache::testing
