#pragma once

#include "server/cache/answer.h"
#include "server/cache/entry_cache.h"
#include "server/cache/remote_cache.h"
#include "server/cache/shader_request.h"

namespace shadercache {

/// Finds a request's entry in memory, in the store or in the remote cache. It never compiles.
/// Thread-safe.
class TieredCache {
 public:
  TieredCache(const Toolset& tools, EntryCache& local, RemoteCache& remote,
              const ServingPolicy& policy)
      : tools_(tools), local_(local), remote_(remote), policy_(policy) {}

  const Toolset& tools() const { return tools_; }
  EntryCache& local() const { return local_; }
  RemoteCache& remote() const { return remote_; }
  const ServingPolicy& policy() const { return policy_; }

  /// The answer from memory or the store, which counts as a use. Empty if answering takes work. If
  /// the input is known to be too new for its toolchain, `request` moves on to the newer one.
  std::optional<Answer> Lookup(ShaderRequest& request) const;

  /// As `EntryCache` has them, under whichever of the request's keys the entry is.
  ResolvedEntry Find(const ShaderRequest& request,
                     EntryCache::Reach reach = EntryCache::Reach::kStore) const;
  ResolvedEntry Peek(const ShaderRequest& request) const;

  enum class Fetching { kAndStore, kOnlyToLook };
  /// The request's entry from the remote cache, unless that is of no more use than this daemon's
  /// own.
  ResolvedEntry Fetch(const ShaderRequest& request, Fetching how = Fetching::kAndStore) const;

  /// From either cache. Null if neither has it.
  std::shared_ptr<const std::string> FindInput(const Digest& digest) const;

 private:
  const Toolset& tools_;
  EntryCache& local_;
  RemoteCache& remote_;
  const ServingPolicy& policy_;
};

/// Whether a newer toolchain takes the request over, since its own has refused it with `found`.
inline bool GoesToNewerToolchain(const ShaderRequest& request, const ResolvedEntry& found) {
  return found && request.toolchain.newer != nullptr && IsTooNew(found.entry());
}

}  // namespace shadercache
