#pragma once

#include "client/cli/prewarm/shader_stream.h"
#include "client/rpc/farm_client.h"

namespace shadercache::cli {

/// Adds the shaders of `entries` to a job in batches, skipping those that an earlier run has added,
/// and seals the job. `on_progress` gets the job after each batch, from any one thread. Returns
/// Aborted if the files have changed since that earlier run.
absl::StatusOr<v1::Job> FeedJob(FarmClient& client, v1::Job job,
                                const std::vector<ManifestEntry>& entries,
                                const std::function<void(const v1::Job&)>& on_progress);

}  // namespace shadercache::cli
