#pragma once

#include "client/library/profile.h"
#include "client/library/result.h"
#include "client/rpc/batch_exchange.h"
#include "storage/pack/reader.h"

namespace shadercache::library {

/// Where a client's shaders come from: packs, then the local cache, then the daemon. Thread-safe.
struct Tiers {
  /// `kept` says that the local cache has it now, or has refused it as out of date.
  using OnResult = std::function<void(size_t index, Result result, bool kept)>;

  /// These two never wait. On a hit they fill in a new `result`, in place, since moving one is
  /// a large part of a hit.
  bool FindByName(std::string_view name, Result& result) const;
  bool FindNearby(const Profile& profile, const Digest& input, Result& result) const;

  /// Asks the daemon, as `BatchExchange` does, and fills the local cache. There must be a daemon.
  void Fetch(const Profile& profile, std::span<const ShaderSource> sources, const Limit& limit,
             const OnResult& on_result, std::function<void(size_t index)> on_miss = {}) const;

  /// Drops from the local cache what the daemon has withdrawn, and reports its hits.
  absl::Status Sync(const Limit& limit) const;

  std::vector<std::shared_ptr<const pack::Reader>> packs;
  /// Each may be null. Without a daemon there is no local cache.
  std::unique_ptr<local::Cache> local;
  std::unique_ptr<Connection> daemon;
};

/// What the client itself can tell, for a result without a shader.
shc_stand_in JudgeStandIn(const Profile& profile, const ShaderSource& source);

}  // namespace shadercache::library
