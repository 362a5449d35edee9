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

  /// These two never wait. On a hit they fill in a new `result` in place, since moving a result
  /// would be a large part of a hit's cost.
  bool FindByName(std::string_view name, Result& result) const;
  bool FindLocally(const Profile& profile, const Digest& input, Result& result) const;

  /// Asks the daemon, as `BatchExchange` does, and fills the local cache. There must be a daemon.
  void Fetch(const Profile& profile, std::span<const ShaderRequest> sources,
             const CallLimits& limits, const OnResult& on_result,
             std::function<void(size_t index)> on_miss = {}) const;

  /// Drops from the local cache what the daemon has withdrawn, and reports its hits.
  absl::Status Sync(const CallLimits& limits) const;

  std::vector<std::shared_ptr<const pack::Reader>> packs;
  /// Both may be null. Without a daemon there is no local cache.
  std::unique_ptr<local::Cache> local;
  std::unique_ptr<Connection> daemon;
};

/// Decides without the daemon whether the input can stand in, for a result that has no shader.
shc_stand_in StandInOf(const Profile& profile, const ShaderRequest& source);

}  // namespace shadercache::library
