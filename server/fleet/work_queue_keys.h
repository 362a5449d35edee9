#pragma once

// The keys in Valkey that the two sides of the work queue share.

#include "server/workers/toolset.h"

namespace shadercache {

inline constexpr char kConsumerGroup[] = "farm";
/// Keys that nobody has written to for this many seconds expire.
inline constexpr char kQueueKeyLifetime[] = "86400";

/// The set of streams, one for each project, of the work that needs these tools and this much of a
/// device. Only a daemon whose results would do for the job's daemon works out the same key.
std::string StreamSetKey(const std::string& prefix, const Toolset& tools,
                         const std::string& fingerprint, v1::VerifyPolicy policy);

/// The list of the numbers of an owner's items that have been dealt with. One that was set aside is
/// negative.
inline std::string ReturnsKey(const std::string& prefix, const std::string& owner) {
  return prefix + "returns:" + owner;
}

}  // namespace shadercache
