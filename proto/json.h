#pragma once

// `ToJson` takes any message of the contract. It is protobuf's JSON mapping, with the fields' own
// names, with those at their defaults, and with a uint64 as a number, which is what scripts expect
// of a count. A fixed64 needs all of its bits, and stays a string.

#include <nlohmann/json.hpp>

#include "shadercache/v1/json.h"
#include "shadercache/v1/shader.pb.h"

namespace shadercache {

/// With short words, such as "proved" and "pending", and without an empty reason.
nlohmann::ordered_json JsonOfEvidence(const v1::Evidence& evidence);

}  // namespace shadercache
