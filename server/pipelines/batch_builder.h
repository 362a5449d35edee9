#pragma once

#include <span>

#include "server/pipelines/builder_process.h"
#include "server/pipelines/catalog.h"

namespace shadercache {

/// Builds batches into parts, with a builder that it keeps while the application and the setup stay
/// the same. For one thread.
class BatchBuilder {
 public:
  /// Puts the cache's shaders in place of a pipeline's modules.
  using SwapShaders = std::function<absl::Status(const std::string& application, v1::VerifyPolicy,
                                                 internal::BuilderRequest::Build&)>;

  /// The arguments must outlive it.
  BatchBuilder(PipelineCatalog& catalog, const StartBuilder& start, const SwapShaders& swap,
               const std::atomic<bool>& interrupted)
      : catalog_(catalog), start_(start), swap_(swap), interrupted_(interrupted) {}

  /// A pipeline that is invalid, or crashes or hangs the driver, fails alone. So an error is the
  /// target's or the store's, and leaves pipelines waiting. It is Aborted if the driver is no
  /// longer the batch's.
  absl::Status Build(const Target& target, const PipelineCatalog::Batch& batch);

  /// Ends the builder.
  void Rest() { builder_ = nullptr; }

 private:
  using Ids = std::span<const Digest>;

  // How far one try came.
  struct Attempt {
    internal::PartRow part;
    std::string data;
    // How many pipelines it has dealt with.
    size_t done = 0;
    // Set if the builder was lost over the next pipeline, or after the last.
    absl::Status loss;
    std::string label;
  };

  absl::Status Open(const Target& target, const PipelineCatalog::Batch& batch);
  absl::StatusOr<Attempt> Try(const PipelineCatalog::Batch& batch, Ids ids,
                              const std::optional<internal::PartRow>& extended);
  absl::Status Keep(const Target& target, const PipelineCatalog::Batch& batch, Attempt attempt);

  PipelineCatalog& catalog_;
  const StartBuilder& start_;
  const SwapShaders& swap_;
  const std::atomic<bool>& interrupted_;
  CallBuilder builder_;
  // What it was opened for.
  std::string purpose_;
  std::string device_;
  bool is_fresh_ = false;
};

}  // namespace shadercache
