#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "server/access/grant.h"
#include "shadercache/v1/activity.pb.h"
#include "shadercache/v1/miss.pb.h"

// Label names for the messages of activity.proto, and sums and quantiles over them.

namespace shadercache {

enum class Tier { kMemory, kDisk, kShared };
inline constexpr std::array kTierNames = {"memory", "disk", "shared"};

enum class Step {
  kLookup,
  kMiss,
  kSharedTier,
  kQueue,
  kFrontEnd,
  kOptimise,
  kProve,
  kVerify,
  kStore
};
inline constexpr std::array kStepNames = {"lookup",   "miss",  "shared_tier", "queue", "front_end",
                                          "optimise", "prove", "verify",      "store"};

/// The upper ends of a latency's buckets. One more bucket holds all longer times.
inline constexpr std::array<uint64_t, 21> kBucketMicros = {
    10,      25,        50,        100,       250,        500,        1'000,
    2'500,   5'000,     10'000,    25'000,    50'000,     100'000,    250'000,
    500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 25'000'000, 60'000'000};

inline constexpr char kNoProject[] = "(none)";
inline constexpr char kOtherProjects[] = "(other)";

/// The upload and the compile time that one hit on an entry saves.
struct Cost {
  uint64_t input_bytes = 0;
  uint64_t micros = 0;
};

void Add(v1::Activity& sum, const v1::Activity& more);
/// Drops the requests of other projects.
void KeepProjectsOf(const Grant& grant, v1::Activity& activity);

/// Sums the values of a map.
template <typename Counts>
uint64_t Total(const Counts& counts) {
  uint64_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

uint64_t CountOf(const v1::Latency& latency);
/// Returns seconds, interpolated within a bucket as Prometheus does. `latency` must not be empty.
double Quantile(const v1::Latency& latency, double share);

}  // namespace shadercache
