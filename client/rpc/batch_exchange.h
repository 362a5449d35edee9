#pragma once

#include <functional>
#include <optional>
#include <span>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"

namespace shadercache {

struct ShaderRequest {
  Digest digest;
  /// Without the bytes, a miss is compiled only if the daemon has the input.
  std::optional<std::string_view> bytes;
  /// For people to read. No part of the key.
  std::string_view name;
  /// Lets the daemon count a shader once when several exchanges ask for it. Otherwise 0.
  uint64_t ask_id = 0;
};

struct ServedShader {
  /// The artifact is complete, and has been checked against its digest.
  std::shared_ptr<const v1::Shader> shader;
  bool hit = false;
  /// The answer is at least as new as this position in the invalidation log.
  uint64_t epoch = 0;
  uint64_t invalidation_head = 0;
};

/// Asks a daemon for shaders, all with the same settings.
struct BatchExchange {
  using OnResult = std::function<void(size_t index, absl::StatusOr<ServedShader> result)>;

  const Connection& connection;
  const RequestSettings& settings;
  CallLimits limits;
  /// If set, this callback gets each miss, and nothing is compiled.
  std::function<void(size_t index)> on_miss;

  /// Asks by digest, and sends only what misses. Calls back once for each request, on this thread,
  /// as the answers come. A full queue is retried until the deadline.
  void Run(std::span<const ShaderRequest> requests, const OnResult& on_result) const;
};

}  // namespace shadercache
