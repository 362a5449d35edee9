#pragma once

#include "server/workers/toolset.h"
#include "shadercache/v1/farm.pb.h"

// What the two sides of the farm's queue agree on.

namespace shadercache {

inline constexpr char kErrandGroup[] = "farm";
/// Keys in Valkey that nobody has written to for this many seconds go.
inline constexpr char kErrandKeysLast[] = "86400";

/// The key of the set of streams, one for each project, of errands that need these tools and this
/// much of a device. Only a daemon whose result would do for their owner works out the same.
std::string TradeKey(const std::string& prefix, const Toolset& tools,
                     const std::string& fingerprint, v1::VerifyPolicy policy);

/// The key of the list of the numbers of an owner's errands that have been dealt with. One that was
/// set aside is negative.
inline std::string ReturnsKey(const std::string& prefix, const std::string& owner) {
  return prefix + "returns:" + owner;
}

}  // namespace shadercache
