#include "server/fleet/work_queue_keys.h"

#include <absl/strings/str_join.h>

#include "proto/identity/digest.h"

namespace shadercache {

std::string StreamSetKey(const std::string& prefix, const Toolset& tools,
                         const std::string& fingerprint, v1::VerifyPolicy policy) {
  std::string needs = fingerprint + absl::StrJoin(tools.front_end_fingerprints, "");
  if (policy == v1::VERIFY_POLICY_REQUIRED)
    needs += tools.device->Await().setting.value_or(v1::Check()).SerializeAsString();
  return absl::StrCat(prefix, "streams:", Digest::Of(needs).hex().substr(0, 16));
}

}  // namespace shadercache
