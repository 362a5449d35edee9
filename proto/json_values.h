#pragma once

// What the code from json_generator.cc calls. They are out of line, since each has hundreds of
// callers.

#include <cstdint>
#include <string>

#include <nlohmann/json.hpp>

namespace shadercache::json_values {

using Json = nlohmann::ordered_json;

Json Value(bool value);
Json Value(int32_t value);
Json Value(uint32_t value);
Json Value(uint64_t value);
Json Value(float value);
Json Value(const std::string& text);
Json Bytes(const std::string& bytes);
/// JavaScript's numbers would round it.
Json Fixed64(uint64_t value);
/// `name` is empty for a value of a later version.
Json Enum(int number, const std::string& name);

void Set(Json& object, const char* name, Json&& value);
void Append(Json& array, Json&& value);

}  // namespace shadercache::json_values
