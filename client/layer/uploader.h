#pragma once

#include "client/layer/outbox.h"
#include "client/layer/recorder.h"
#include "client/rpc/connection.h"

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
  // A request with descriptions, and the modules that they use.
  struct Batch {
    v1::RecordPipelinesRequest request;
    std::map<Digest, SharedObject> modules;
    size_t bytes = 0;
  };

  Batch EmptyBatch() const;
  void Deliver(Batch batch, const CallLimits& limits);
  // Returns an error only if another attempt may succeed.
  absl::Status Judge(const absl::Status& sent, size_t pipelines);

  Recorder& recorder_;
  Options options_;
  Outbox outbox_;
  uint64_t recorded_ = 0;
  Recorder::Counts reported_;
  // Why recordings wait in the outbox.
  absl::Status trouble_;
  Deadline next_attempt_;
  bool has_backlog_ = true;
  std::string refusal_;
};

}  // namespace shadercache::layer
