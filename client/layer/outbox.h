#pragma once

#include <deque>
#include <filesystem>

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include "shadercache/v1/pipelines.pb.h"

namespace shadercache::layer {

/// Recordings that have not reached the daemon. They are files, so that a later run sends them too.
/// With no folder, or one that cannot be written, they stay in memory. For one thread.
class Outbox {
 public:
  explicit Outbox(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The request must hold its descriptions and modules. Returns false if there is no room.
  bool Add(v1::RecordPipelinesRequest request);

  bool IsEmpty() const;

  /// Gives `send` each in turn, the oldest first, and drops it unless that fails. It stops at a
  /// failure.
  absl::Status Drain(const std::function<absl::Status(const v1::RecordPipelinesRequest&)>& send);

 private:
  void Load();

  const std::filesystem::path folder_;
  std::deque<v1::RecordPipelinesRequest> in_memory_;
  // Of all that it holds, once it is loaded. A game that never reaches a daemon would otherwise add
  // the same pipelines in every run.
  absl::flat_hash_set<std::string> ids_;
  uint64_t bytes_ = 0;
  bool is_loaded_ = false;
};

}  // namespace shadercache::layer
