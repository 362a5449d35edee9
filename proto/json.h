#pragma once

#include <google/protobuf/message.h>
#include <nlohmann/json.hpp>

namespace shadercache {

/// Protobuf's JSON mapping, with the fields' own names, with those at their defaults, and with
/// 64-bit integers as numbers, which is what scripts expect of a count.
nlohmann::ordered_json ToJson(const google::protobuf::Message& message);

}  // namespace shadercache
