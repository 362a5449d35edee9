#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "proto/identity/digest.h"
#include "server/cache/entry_cache.h"
#include "server/cache/serving_policy.h"
#include "server/workers/toolset.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

/// A toolchain as a request names it.
struct ToolchainChoice {
  Digest fingerprint;
  /// Null if the daemon no longer has it.
  const v1::Toolchain* toolchain = nullptr;
  /// Takes what is too new for it. Null if the request insists, or the daemon has none newer.
  const v1::Toolchain* newer = nullptr;
};

/// Returns NotFound for a name that is neither a toolchain's nor a fingerprint.
absl::StatusOr<ToolchainChoice> ChooseToolchain(const Toolset& tools, const std::string& name);

inline absl::Status ToolchainIsGone() {
  return absl::FailedPreconditionError(
      "it is not cached as asked for, and the daemon no longer has that toolchain");
}

/// A job with no work yet. Returns FailedPrecondition if the toolchain is gone.
absl::StatusOr<internal::Job> JobFor(const Toolset& tools, const ToolchainChoice& choice);

/// The present toolchain that is most like the one that made an entry: that one, or one of the same
/// version, or else the default.
ToolchainChoice NearestToolchain(const Toolset& tools, const internal::Entry& entry);

/// The digest of a blob, from its bytes if they came along. Returns InvalidArgument if it has
/// neither, or if they disagree.
absl::StatusOr<Digest> DigestOf(const v1::Blob& blob);

/// One item of a batch, checked and named.
struct ShaderRequest {
  /// The entry's key, if the input is one that this front end reads.
  Digest KeyWith(const std::string& front_end) const;

  /// The entry's key if the input is SPIR-V, which a digest does not tell.
  Digest key;
  Digest request_id;
  Digest input;
  /// Canonical.
  std::shared_ptr<const v1::Options> options;
  ToolchainChoice toolchain;
  v1::VerifyPolicy policy = v1::VERIFY_POLICY_BEST_EFFORT;
  Asker asker;
};

/// Whether the entry is a refusal that a newer toolchain might not repeat.
bool IsTooNew(const internal::Entry& entry);

/// The request that takes over after such a refusal. `request.toolchain.newer` must be set. Both
/// keep their own entries, so the refusal stays true whichever toolchains come and go.
ShaderRequest ForNewerToolchain(ShaderRequest request);

/// Checks what the items of a batch share, once, and then each item.
class BatchReader {
 public:
  /// Fails as cache.proto says that a call does.
  static absl::StatusOr<BatchReader> Open(const Toolset& tools, const v1::Batch& batch);
  /// Returns InvalidArgument for a malformed item.
  absl::StatusOr<ShaderRequest> Read(const v1::Item& item) const;

 private:
  absl::Status SetOptions(const v1::Options& options);

  ShaderRequest shared_;
  std::string encoded_options_;
};

/// The request that made an entry, but a farm's, and requiring verification. Returns
/// FailedPrecondition if the entry's front end is gone.
absl::StatusOr<ShaderRequest> RequestOf(const Toolset& tools, const internal::Entry& entry);

/// The same request, for the SPIR-V that a front end has made of its input.
ShaderRequest RequestForOutput(ShaderRequest request, const Digest& spirv);

/// Under whichever of the request's keys it is. Null for a miss.
CachedEntry FindEntry(const Toolset& tools, EntryCache& cache, const ShaderRequest& request);
/// Likewise, from no further than `reach`.
CachedEntry FindEntry(const Toolset& tools, EntryCache& cache, const ShaderRequest& request,
                      EntryCache::Reach reach);
/// Likewise, from the store alone, and without its modules.
std::optional<internal::Entry> PeekEntry(const Toolset& tools, EntryCache& cache,
                                         const ShaderRequest& request);

/// `request`, or the one that takes over from it if the store has its refusal as too new.
ShaderRequest Rerouted(const Toolset& tools, EntryCache& cache, const ShaderRequest& request);

/// How one request ends: with a decision on an entry, or an error.
struct Answer {
  absl::Status error;
  CachedEntry entry;
  Decision decision;
  /// Holds the decision's reason, where that is not the entry's.
  std::shared_ptr<const std::string> own_reason;
  bool hit = false;
  /// Where a hit was found.
  Tier tier = Tier::kMemory;
  /// For a miss, its entry was there, and lacked only a proof or a smoke test.
  bool was_only_checked = false;
  /// The error is that of an entry that `IsTooNew`.
  bool is_too_new = false;
};

/// Waits for answers. A call that has ended simply lets go of it.
class AnswerSink {
 public:
  virtual ~AnswerSink() = default;
  /// From any thread. It must not block, or call the dispatcher.
  virtual void Deliver(uint32_t index, Answer answer) = 0;
};

/// For an answer that has an entry, and was no hit.
v1::MissReason ReasonOfMiss(const Answer& answer);

/// Whether it serves a request under `policy` with no more work.
bool EntryAnswers(const Toolset& tools, const internal::Entry& entry, v1::VerifyPolicy policy);

/// Empty if the entry must first be proved or smoke-tested.
std::optional<Answer> AnswerFrom(const Toolset& tools, const CachedEntry& entry,
                                 v1::VerifyPolicy policy);

}  // namespace shadercache
