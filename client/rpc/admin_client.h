#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"
#include "shadercache/v1/admin.pb.h"
#include "shadercache/v1/upkeep.pb.h"

namespace shadercache {

/// The administrative RPCs, which the C API does not offer. Thread-safe.
class AdminClient {
 public:
  /// `address` is as for `Connection`. `limits` applies to every call. Only connecting is retried,
  /// since a call that has begun may already have had its effect.
  explicit AdminClient(const std::string& address, const Credentials& credentials = {},
                       const CallLimits& limits = {})
      : connection_(address, credentials), limits_(limits) {}

  /// Of `settings`, only the toolchain and the options for a front end count.
  absl::StatusOr<v1::VerifyResponse> Verify(const std::string& reference,
                                            const std::string& candidate, bool ignore_interface,
                                            const RequestSettings& settings = {}) const;

  /// The whole invalidation log, in order.
  absl::StatusOr<v1::ListInvalidationsResponse> Invalidations() const;

  absl::StatusOr<bool> HasArtifact(std::string_view bytes) const;

  absl::StatusOr<v1::Identity> Identify() const;
  absl::StatusOr<v1::Stats> Stats() const;
  absl::Status List(const v1::ListRequest& request,
                    const std::function<void(v1::ListPage&)>& take) const;
  absl::StatusOr<v1::Explanation> Explain(const std::string& input, const std::string& name,
                                          const RequestSettings& settings) const;
  absl::StatusOr<v1::Explanation> Explain(const Digest& key) const;
  /// The files of a bug report, by name.
  absl::StatusOr<std::map<std::string, std::string>> Reproduce(const Digest& key) const;
  /// Sends `request` with any number of shaders. Returns the problem of each that has one, by its
  /// position.
  absl::StatusOr<std::map<uint32_t, std::string>> CheckPack(
      v1::CheckPackRequest request, std::span<const v1::PackedShader> shaders) const;
  absl::StatusOr<v1::Reverification> Reverify() const;
  absl::Status SelfTest(const std::string& toolchain,
                        const std::function<void(const v1::SelfTestRow&)>& on_row) const;
  absl::StatusOr<v1::PurgeCounts> Purge(const v1::PurgeRequest& request) const;
  absl::StatusOr<v1::ListPinsResponse> Pins() const;
  absl::StatusOr<v1::Pin> Unpin(const std::string& project, const std::string& name) const;
  /// A failure of `take` ends the backup, and is returned.
  absl::Status BackUp(const std::function<absl::Status(const v1::FilePart&)>& take) const;
  absl::Status Shutdown() const;

  /// Waits until a daemon is up or the retry timeout has passed.
  const Connection& AwaitConnection() const;

 private:
  const Connection connection_;
  const CallLimits limits_;
};

}  // namespace shadercache
