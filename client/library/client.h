#pragma once

#include "client/library/fetcher.h"
#include "client/library/local_parts.h"

namespace shadercache::library {

/// Implements `shc_client`. shadercache.h documents each call. A call returns InvalidArgument only
/// if its own arguments are wrong.
class Client {
 public:
  static absl::StatusOr<std::unique_ptr<Client>> Make(const shc_client_desc& desc);
  /// Must be called before the destructor, since the last callbacks may still use the client.
  /// Returns false if a thread still does, and then it must not be destroyed.
  bool Close();

  Result Get(const Profile& profile, const shc_request& request, uint32_t timeout_ms) const;
  absl::Status GetMany(const Profile& profile, const shc_request* requests, size_t count,
                       uint32_t timeout_ms, const std::function<void(size_t, Result)>& take) const;
  Result TryGet(const Profile& profile, const shc_request& request, uint32_t timeout_ms,
                shc_callback callback, void* user) const;

  void Cancel(const void* group) const;
  absl::Status Flush(uint32_t timeout_ms) const;
  absl::Status Sync(uint32_t timeout_ms) const;

  /// Returns Unavailable if the client has no server.
  absl::StatusOr<const Connection*> daemon() const;
  CallLimits LimitsFor(uint32_t timeout_ms) const;
  const LocalParts::Place& place_of_parts() const { return place_of_parts_; }

 private:
  Client() = default;

  // Fills in `result` and returns true if the daemon is not needed. Otherwise fills in `source`.
  bool AnswerLocally(const Profile& profile, const shc_request& request, uint32_t timeout_ms,
                     RequestedShader& source, Result& result) const;

  Tiers tiers_;
  LocalParts::Place place_of_parts_;
  // Without a deadline.
  CallLimits limits_;
  // Null without a daemon.
  std::unique_ptr<Fetcher> fetcher_;
};

}  // namespace shadercache::library
