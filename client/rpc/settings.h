#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "proto/identity/options.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

using Deadline = std::chrono::steady_clock::time_point;

/// How often a wait checks its stop token.
inline constexpr std::chrono::milliseconds kStopLatency(20);

/// When a call gives up.
struct CallLimits {
  Deadline deadline = Deadline::max();
  std::stop_token stop;
  /// How long the call retries while no daemon can be reached.
  std::chrono::milliseconds retry_timeout{3000};
};

/// The settings that all items of a batch share. cache.proto documents each field.
struct RequestSettings {
  Options options;
  v1::VerifyPolicy verify = v1::VERIFY_POLICY_BEST_EFFORT;
  std::string toolchain;
  std::string project;
  v1::Traffic traffic = v1::TRAFFIC_ENGINE;
  bool include_reports = false;
  bool omit_reflection = false;
};

}  // namespace shadercache
