#pragma once

#include "client/layer/outbox.h"
#include "client/layer/recorder.h"
#include "client/rpc/pipeline_calls.h"

namespace shadercache::layer {

/// Takes what a recorder has collected to the daemon and to the capture. For one thread at a time.
class Uploader {
 public:
  struct Options {
    /// Null to send nothing.
    const Connection* daemon;
    v1::PipelineApplication application;
    v1::DeviceSetup setup;
    std::filesystem::path outbox;
    /// Empty for none.
    std::string capture;
  };

  /// `recorder` must outlive it.
  Uploader(Recorder& recorder, Options options)
      : recorder_(recorder), options_(std::move(options)), outbox_(options_.outbox) {}

  /// What cannot be sent now waits in the outbox. After a failure the daemon is left alone for some
  /// seconds, unless this `is_last`.
  void Send(const CallLimits& limits, bool is_last);

  /// "pipelines: 40 recorded".
  std::string Summary() const;

 private:
  using Modules = std::map<Digest, SharedObject>;

  // Returns how many were too large.
  size_t SendAll(const std::vector<SharedObject>& pipelines, const v1::DeviceSetup& setup,
                 const CallLimits& limits);
  void Deliver(v1::RecordPipelinesRequest request, const Modules& modules,
               const CallLimits& limits);
  // Returns an error unless the request is done with.
  absl::Status Attempt(const v1::RecordPipelinesRequest& request, const FindModule& find_module,
                       CallLimits limits);

  Recorder& recorder_;
  const Options options_;
  Outbox outbox_;
  uint64_t recorded_ = 0;
  Recorder::Counts reported_;
  // Why recordings wait in the outbox.
  absl::Status trouble_;
  Deadline next_attempt_;
  bool has_backlog_ = true;
  // How long an attempt may take. It starts short, so that a frozen daemon soon sends recordings to
  // the outbox, and grows for a slow link.
  std::chrono::seconds patience_{2};
  bool has_warned_ = false;
};

}  // namespace shadercache::layer
