#pragma once

#include <functional>
#include <optional>
#include <span>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"

namespace shadercache {

struct ShaderSource {
  Digest digest;
  /// Without them, a miss is compiled only if the daemon has the input.
  std::optional<std::string_view> bytes;
  /// For people to read. No part of the key.
  std::string_view name;
  /// For one that is asked for in several exchanges, to be counted once. Otherwise 0.
  uint64_t ask_id = 0;
};

struct ServedShader {
  /// Its artifact is whole, and has been checked against its digest.
  std::shared_ptr<const v1::Shader> shader;
  bool hit = false;
  /// It is at least as new as this place in the invalidation log.
  uint64_t epoch = 0;
  uint64_t invalidation_head = 0;
};

/// Asks a daemon for shaders, all with the same settings.
struct BatchExchange {
  using OnResult = std::function<void(size_t index, absl::StatusOr<ServedShader> result)>;

  const Connection& connection;
  const RequestSettings& settings;
  Limit limit;
  /// If it is set, a miss goes to this, and is not compiled.
  std::function<void(size_t index)> on_miss;

  /// Asks by digest, and sends only what misses. Calls back once for each source, on this thread,
  /// as the answers come. It waits out a full queue until the deadline.
  void Run(std::span<const ShaderSource> sources, const OnResult& on_result) const;
};

}  // namespace shadercache
