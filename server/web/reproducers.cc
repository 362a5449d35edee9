#include "server/web/reproducers.h"

#include <absl/cleanup/cleanup.h>

#include "base/status_macros.h"
#include "server/admin/explanation.h"

namespace shadercache {
namespace {

// Each holds one of the HTTP server's threads, for as long as the workers are busy.
constexpr int kMaxCallers = 8;

}  // namespace

absl::StatusOr<std::shared_ptr<const internal::Files>> Reproducers::Get(const Digest& key) {
  if (!PeekLive(core_.cache, key)) return NotCached();
  if (auto made = made_.Get(key).value) return made;
  const absl::Cleanup at_last = [this] { --callers_; };
  if (++callers_ > kMaxCallers)
    return absl::UnavailableError("the daemon is making others; try again in a moment");
  const MutexLock lock(turn_);
  if (auto made = made_.Get(key).value) return made;
  ASSIGN_OR_RETURN(internal::Files files,
                   MakeReproducer(core_.cache, core_.checker, core_.pools.device, key,
                                  [this] { return draining_.load(); }));
  auto made = std::make_shared<const internal::Files>(std::move(files));
  made_.Put(key, made, made->ByteSizeLong());
  return made;
}

}  // namespace shadercache
