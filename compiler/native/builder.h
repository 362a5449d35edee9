#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler/native/device.h"
#include "proto/identity/digest.h"

namespace shadercache::native {

/// Answers the daemon's requests: makes pipelines on a device, into one pipeline cache at a time.
class Builder {
 public:
  internal::BuilderReply Answer(const internal::BuilderRequest& request);

 private:
  absl::Status Run(const internal::BuilderRequest& request, internal::BuilderReply& reply);
  absl::StatusOr<VkPipelineCache> MakeCache(std::string_view data) const;
  absl::Status Take(uint64_t offset, internal::BuilderReply& reply);

  std::unique_ptr<Device> device_;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  size_t built_ = 0;
  size_t cache_bytes_ = 0;
  // What is being taken.
  std::string data_;
  // Many pipelines share a module, which is checked once.
  absl::flat_hash_map<Digest, absl::Status> checked_modules_;
};

}  // namespace shadercache::native
