#pragma once

#include <map>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "proto/identity/digest.h"
#include "shadercache/internal/pipelines.pb.h"

namespace shadercache {

/// The same on every daemon.
Digest NameOfPart(const internal::PartRow& part);

/// What has come of one application's pipelines with one driver, in memory.
class PartSet {
 public:
  enum class Outcome { kWaiting, kBuilt, kFailed };

  /// Parts whose shaders were swapped by other tools are kept, but settle no pipeline. Nor do those
  /// that ran into other limits.
  PartSet(uint64_t tools_hash, uint64_t limits_hash)
      : tools_hash_(tools_hash), limits_hash_(limits_hash) {}

  void Add(const Digest& name, internal::PartRow part);
  void Remove(const Digest& name);

  const std::map<Digest, internal::PartRow>& parts() const { return parts_; }
  bool IsCurrent(const internal::PartRow& part) const {
    return (!part.has_swap_tools() || part.swap_tools() == tools_hash_) &&
           (!part.has_exceeded() || part.exceeded() == limits_hash_);
  }
  Outcome OutcomeOf(const Digest& pipeline) const;
  /// For a pipeline that has failed.
  const v1::PipelineFailure& FailureOf(const Digest& pipeline) const {
    return *outcomes_.at(pipeline);
  }

  /// The pipelines that are with a builder, and the parts that one is adding to.
  absl::flat_hash_set<Digest> claimed;
  /// No pipeline with a lower number is waiting and unclaimed.
  uint64_t first_unclaimed = 0;

 private:
  void Index(const internal::PartRow& part);

  uint64_t tools_hash_;
  uint64_t limits_hash_;
  std::map<Digest, internal::PartRow> parts_;
  // Null for a pipeline that is built.
  absl::flat_hash_map<Digest, const v1::PipelineFailure*> outcomes_;
};

}  // namespace shadercache
