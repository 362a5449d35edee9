#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "proto/identity/digest.h"
#include "proto/identity/options.h"
#include "shadercache/v1/admin.pb.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

using Deadline = std::chrono::system_clock::time_point;

struct ShaderSource {
  /// For people to read. No part of the key.
  std::string name;
  std::string bytes;
};

/// What holds for a whole batch. cache.proto documents each field.
struct RequestSettings {
  Options options;
  v1::VerifyPolicy verify = v1::VERIFY_POLICY_BEST_EFFORT;
  std::string toolchain;
  std::string project;
  v1::Traffic traffic = v1::TRAFFIC_ENGINE;
  bool include_reports = false;
  Deadline deadline = Deadline::max();
};

struct ServedShader {
  /// Its artifact is whole, and has been checked against its digest.
  v1::Shader shader;
  bool hit = false;
};

/// A connection to a daemon, which it makes and remakes as needed. Thread-safe.
class Client {
 public:
  using OnResult = std::function<void(size_t index, absl::StatusOr<ServedShader> result)>;

  /// `address` is HOST:PORT or unix:PATH.
  explicit Client(const std::string& address);
  ~Client();

  /// Asks by digest, and sends only what misses. Calls `on_result` once for each source, on this
  /// thread, as the answers come. It waits out a full queue until the deadline, and a daemon that
  /// is away for a few seconds. At most `kMaxBatchItems` sources.
  void Compile(std::span<const ShaderSource> sources, const RequestSettings& settings,
               const OnResult& on_result) const;

  /// Uses the toolchain and the deadline of `settings`.
  absl::StatusOr<v1::Check> Verify(const std::string& reference, const std::string& candidate,
                                   bool ignore_interface, const RequestSettings& settings) const;

  /// All of the log after number `after`, in order.
  absl::StatusOr<std::vector<v1::Invalidation>> Invalidations(uint64_t after,
                                                              Deadline deadline) const;

  absl::StatusOr<v1::Stats> Stats(Deadline deadline) const;
  absl::StatusOr<v1::Explanation> Explain(const std::string& input,
                                          const RequestSettings& settings) const;
  absl::StatusOr<v1::Explanation> Explain(const Digest& key, Deadline deadline) const;
  /// Contents by file name.
  absl::StatusOr<std::map<std::string, std::string>> Reproduce(const Digest& key,
                                                               Deadline deadline) const;
  absl::StatusOr<v1::Reverification> Reverify(Deadline deadline) const;
  /// Uses the toolchain and the deadline of `settings`.
  absl::Status SelfTest(const RequestSettings& settings,
                        const std::function<void(const v1::SelfTestRow&)>& on_row) const;
  absl::Status Shutdown() const;

 private:
  std::unique_ptr<class Connection> connection_;
};

}  // namespace shadercache
