#pragma once

#include <google/protobuf/message.h>
#include <nlohmann/json.hpp>

#include "shadercache/v1/shader.pb.h"

namespace shadercache {

/// Protobuf's JSON mapping, with the fields' own names, with those at their defaults, and with
/// a uint64 as a number, which is what scripts expect of a count. A fixed64 needs all of its bits,
/// and stays a string.
nlohmann::ordered_json ToJson(const google::protobuf::Message& message);

/// With short words, such as "proved" and "pending", and without an empty reason.
nlohmann::ordered_json JsonOfEvidence(const v1::Evidence& evidence);

}  // namespace shadercache
