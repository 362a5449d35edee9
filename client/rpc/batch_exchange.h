#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "client/rpc/retry.h"
#include "client/rpc/rpc.h"
#include "proto/identity/digest.h"

namespace shadercache {

struct RequestedShader {
  Digest digest;
  /// Without the bytes, a miss is compiled only if the daemon has the input.
  std::optional<std::string_view> bytes;
  /// For people to read. No part of the key.
  std::string_view name;
  /// Lets the daemon count a shader once when several exchanges ask for it. Otherwise 0.
  uint64_t ask_id = 0;
};

struct ServedShader {
  /// The artifact is complete, and has been checked.
  std::shared_ptr<const v1::Shader> shader;
  bool hit = false;
  /// The answer is at least as new as this position in the invalidation log.
  uint64_t epoch = 0;
  uint64_t invalidation_head = 0;
};

/// Asks a daemon for shaders, all with the same settings. It asks by digest, and sends only what
/// misses. It calls back once for each request, from `Advance`, as the answers come. A full queue
/// is retried until the deadline.
class BatchExchange final : public Operation {
 public:
  using OnResult = std::function<void(size_t index, absl::StatusOr<ServedShader> result)>;
  using OnMiss = std::function<void(size_t index)>;

  /// `settings` and `requests` must outlive it. If there is an `on_miss`, that gets each miss, and
  /// nothing is compiled.
  BatchExchange(ChannelSet& channels, const RequestSettings& settings, const CallLimits& limits,
                std::span<const RequestedShader> requests, OnResult on_result, OnMiss on_miss = {});

  bool Advance() override;
  Deadline wake_time() const override { return std::min(deadline_, retry_at_); }

 private:
  using Indices = std::vector<size_t>;

  struct Item {
    uint64_t ask_id = 0;
    bool is_done = false;
    // It is in the Compile call that is under way.
    bool is_compiling = false;
    bool daemon_has_input = false;
    bool has_missed = false;
    int retries = 0;
    absl::Status last_error;
  };

  // An answer whose artifact did not come with it.
  struct Download {
    size_t index;
    ServedShader served;
    v1::Blob* artifact;
  };

  // Each of these does what it can, and returns whether that may have made work for another.
  bool AdvanceLookups();
  bool AdvanceDownloads();
  bool AdvanceUploads();
  bool AdvanceCompile();
  bool AdvanceRetries();

  void SendLookups();
  void StartCompile();
  void Describe(const GrpcChannel& channel, v1::Batch& batch) const;
  void Describe(size_t index, v1::Item& item) const;

  void HandleResult(size_t index, v1::Result& result, ServedShader served,
                    const std::shared_ptr<void>& owner);
  void HandleMiss(size_t index, const v1::Miss& miss);
  void HandleShader(size_t index, ServedShader served);
  void FailItem(size_t index, const absl::Status& status);
  void FailCall(const Indices& indices, const absl::Status& status);
  void TryAgain(size_t index, const absl::Status& last_error);
  void Finish(size_t index, absl::StatusOr<ServedShader> result);
  void FailTheRest();

  ChannelSet& channels_;
  const RequestSettings& settings_;
  const Deadline deadline_;
  const std::span<const RequestedShader> requests_;
  const OnResult on_result_;
  const OnMiss on_miss_;
  const std::string project_;
  std::vector<Item> items_;
  size_t unfinished_;

  // An unfinished item is in one of these lists, or in the list of a call below.
  Indices to_look_up_;
  size_t looked_up_ = 0;
  std::vector<Download> to_download_;
  Indices to_upload_;
  Indices to_compile_;
  Indices to_retry_;

  std::unique_ptr<Call> lookup_;
  // The items of each request on that call that has yet to be answered.
  std::vector<Indices> lookup_parts_;
  // Of the last of its list.
  std::unique_ptr<Rpc> download_;
  std::unique_ptr<Rpc> upload_;
  std::unique_ptr<Call> compile_;
  Indices compiling_;

  Retry retry_;
  Deadline retry_at_ = Deadline::max();
};

}  // namespace shadercache
