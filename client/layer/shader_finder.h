#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <set>

#include "client/layer/fetched_caches.h"
#include "shadercache/shadercache.hpp"

namespace shadercache::layer {

/// Finds the cached shaders for one device, and sends the rest to the daemon. Thread-safe.
class ShaderFinder {
 public:
  /// The arguments must outlive it.
  ShaderFinder(const shc::Client& client, const Settings& settings, const FetchedCaches& fetched);

  /// Null if the application's own code is to be used. Code that missed once keeps missing, since
  /// passes that share a shader may count on the very same depths from it.
  shc::Result Find(const void* code, size_t size);

  /// "shaders: 2 swapped, 1 missed".
  std::string Summary() const;

 private:
  using Clock = std::chrono::steady_clock;

  const shc::Client& client_;
  const Settings& settings_;
  const FetchedCaches& fetched_;
  const shc::Profile profile_;
  std::atomic<uint64_t> swapped_ = 0;
  std::atomic<uint64_t> unswapped_ = 0;
  // Counts consecutive waits that brought no shader.
  std::atomic<uint32_t> failed_waits_ = 0;
  std::mutex mutex_;
  Clock::time_point waits_from_;
  std::set<std::array<uint8_t, sizeof(shc_digest)>> missed_;
};

}  // namespace shadercache::layer
