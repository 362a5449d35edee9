#pragma once

#include <optional>

#include "server/fleet/valkey.h"
#include "storage/shared/bucket_address.h"

namespace shadercache {

struct FleetSettings {
  BucketAddress bucket;
  std::optional<Valkey::Address> valkey;
};

}  // namespace shadercache
