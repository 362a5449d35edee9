#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace shadercache {

/// Sixteen hex digits, so that names sort as their numbers do.
inline std::string SortableHex(uint64_t number) {
  return absl::StrCat(absl::Hex(number, absl::kZeroPad16));
}

/// 0 for anything but hex digits.
inline uint64_t ParseHex(const std::string& digits) {
  uint64_t number = 0;
  return absl::SimpleHexAtoi(digits, &number) ? number : 0;
}

}  // namespace shadercache
