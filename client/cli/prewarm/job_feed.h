#pragma once

#include "client/cli/prewarm/shader_stream.h"
#include "client/rpc/farm_client.h"

namespace shadercache::cli {

struct FeedOptions {
  /// For the pipelines of archives. Empty for the name that each archive gives.
  std::string application;
  bool only_pipelines = false;
  /// Gets the job after each batch, from any one thread.
  std::function<void(const v1::Job&)> on_progress;
  std::function<void(const std::string&)> on_warning;
};

/// Adds the shaders and pipelines of `entries` to a job in batches, skipping those that an earlier
/// run has added, and seals the job. Returns Aborted if the files have changed since that earlier
/// run.
absl::StatusOr<v1::Job> FeedJob(FarmClient& client, v1::Job job,
                                const std::vector<ManifestEntry>& entries,
                                const FeedOptions& options);

}  // namespace shadercache::cli
