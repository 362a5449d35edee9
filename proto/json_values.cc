#include "proto/json_values.h"

#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/escaping.h>

namespace shadercache::json_values {

Json Value(bool value) { return value; }
Json Value(int32_t value) { return value; }
Json Value(uint32_t value) { return value; }
Json Value(uint64_t value) { return value; }
Json Value(const std::string& text) { return text; }
Json Bytes(const std::string& bytes) { return absl::Base64Escape(bytes); }
Json Fixed64(uint64_t value) { return std::to_string(value); }
Json Enum(int number, const std::string& name) { return name.empty() ? Json(number) : Json(name); }

Json Value(float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  // Made a double, 0.1 would gain digits.
  std::array<char, 32> text{};
  return Json::parse(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
}

void Set(Json& object, const char* name, Json&& value) { object[name] = std::move(value); }
void Append(Json& array, Json&& value) { array.push_back(std::move(value)); }

}  // namespace shadercache::json_values
