#include "server/fleet/link_state.h"

#include "proto/valid_utf8.h"
#include "server/common/log.h"

namespace shadercache {

void LinkState::Set(const absl::Status& status) {
  const MutexLock lock(mutex_);
  const bool was_up = is_up_.exchange(status.ok());
  const std::string before = std::exchange(reason_, ValidUtf8(std::string(status.message())));
  if (status.ok() && !was_up) LogInfo("a server is in use", {{"server", name_}});
  if (!status.ok() && before.empty())
    LogWarning("cannot use a server", {{"server", name_}, {"error", reason_}, {"cost", cost_}});
}

v1::Link LinkState::Describe() const {
  const MutexLock lock(mutex_);
  v1::Link link;
  link.set_name(name_);
  link.set_up(is_up_);
  link.set_reason(reason_);
  return link;
}

}  // namespace shadercache
