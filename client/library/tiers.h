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

  /// Asks the daemon, as `BatchExchange` does, and fills the local cache. `profile` and `sources`
  /// must outlive the operation.
  std::unique_ptr<Operation> StartFetch(ChannelSet& channels, const Profile& profile,
                                        std::span<const RequestedShader> sources,
                                        const CallLimits& limits, OnResult on_result,
                                        BatchExchange::OnMiss on_miss = {}) const;
  /// Likewise, and waits. There must be a daemon.
  void Fetch(const Profile& profile, std::span<const RequestedShader> sources,
             const CallLimits& limits, OnResult on_result) const;
  /// Runs a `LocalSync`, if there is a local cache.
  absl::Status Sync(Deadline deadline) const;

  std::vector<std::shared_ptr<const pack::Reader>> packs;
  /// Both may be null. Without a daemon there is no local cache.
  std::unique_ptr<local::Cache> local;
  std::unique_ptr<Connection> daemon;
};

/// Decides without the daemon whether the input can stand in, for a result that has no shader.
shc_stand_in StandInOf(const Profile& profile, const RequestedShader& source);

}  // namespace shadercache::library
