#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "client/net/deadline.h"
#include "proto/identity/options.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

/// When a call gives up.
struct CallLimits {
  Deadline deadline = Deadline::max();
  /// How long the call retries while no daemon can be reached.
  std::chrono::milliseconds retry_timeout{3000};
  /// Likewise, if it is longer and a daemon has answered this client before.
  std::chrono::milliseconds reconnect_timeout{0};
  /// Cancels a call that `Connection` makes.
  std::stop_token stop;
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
