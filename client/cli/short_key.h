#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "client/rpc/admin_client.h"

namespace shadercache::cli {

/// How much of a key `list` prints.
inline constexpr size_t kShortKeyDigits = 12;

/// The key of the one stored shader whose key starts with these hex digits, or else NotFound.
absl::StatusOr<Digest> KeyStartingWith(const AdminClient& client, std::string digits);

}  // namespace shadercache::cli
