#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

namespace shadercache::library {

/// Checks the `index`th of the caller's structs, which may be of a later version than ours, and so
/// larger. When a struct gains a member, this function must accept its earlier sizes too.
template <typename Struct>
absl::StatusOr<const Struct*> CheckStruct(const Struct* given, const char* name, size_t index = 0) {
  if (given == nullptr) return absl::InvalidArgumentError(absl::StrCat("the ", name, " is NULL"));
  const size_t size = given->struct_size;
  if (size < sizeof(Struct) || size % alignof(Struct) != 0 || size > 4096) {
    return absl::InvalidArgumentError(absl::StrCat("set the struct_size of each ", name));
  }
  const char* const start = reinterpret_cast<const char*>(given) + index * size;
  const auto* const wanted = reinterpret_cast<const Struct*>(start);
  // Ignoring a member that is set would give the caller what it did not ask for.
  bool uses_more =
      std::any_of(start + sizeof(Struct), start + size, [](char byte) { return byte != 0; });
  if constexpr (requires { wanted->reserved; }) uses_more = uses_more || wanted->reserved != 0;
  if (uses_more) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", name, " uses a member that this version of the library lacks"));
  }
  return wanted;
}

/// `CheckStruct` for a struct that once ended at `earlier_size`. The members since then are zero.
template <typename Struct>
absl::StatusOr<Struct> ReadGrownStruct(const Struct* given, const char* name, size_t earlier_size) {
  Struct whole{};
  if (given != nullptr && given->struct_size == earlier_size) {
    std::memcpy(&whole, given, earlier_size);
    return whole;
  }
  const absl::StatusOr<const Struct*> checked = CheckStruct(given, name);
  if (!checked.ok()) return checked.status();
  return **checked;
}

inline const char* OrEmpty(const char* text) { return text == nullptr ? "" : text; }

template <typename Item>
absl::Status CheckList(const Item* items, size_t count, size_t most, const char* name) {
  if (count > most) return absl::InvalidArgumentError(absl::StrCat("at most ", most, " ", name));
  if (count > 0 && items == nullptr)
    return absl::InvalidArgumentError(absl::StrCat("the list of ", name, " is NULL"));
  return absl::OkStatus();
}

inline absl::StatusOr<std::vector<std::string>> ReadTexts(const char* const* list, size_t count,
                                                          size_t most, const char* name) {
  if (absl::Status checked = CheckList(list, count, most, name); !checked.ok()) return checked;
  std::vector<std::string> texts(count);
  std::transform(list, list + count, texts.begin(), OrEmpty);
  return texts;
}

}  // namespace shadercache::library
