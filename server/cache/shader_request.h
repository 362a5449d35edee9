#pragma once

#include "server/cache/entries.h"
#include "server/workers/toolset.h"
#include "storage/access_stats.h"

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
/// The present toolchain that is most like the one that made an entry: that one, or one of the same
/// version, or else the default.
ToolchainChoice NearestToolchain(const Toolset& tools, const internal::Entry& entry);
/// A worker's job with no work yet. Returns FailedPrecondition if the toolchain is gone.
absl::StatusOr<internal::Job> JobFor(const Toolset& tools, const ToolchainChoice& choice);

/// The digest of a blob, from its bytes if they came along. Returns InvalidArgument if it has
/// neither, or if they disagree.
absl::StatusOr<Digest> DigestOf(const v1::Blob& blob);

/// One item of a batch, checked and named.
struct ShaderRequest {
  /// The entry's key, if the input is one that this front end reads.
  Digest KeyWith(const std::string& front_end) const {
    return front_end.empty() ? key : KeyOf(request_id, toolchain.fingerprint, front_end);
  }

  /// The request that takes over after a refusal as too new. `toolchain.newer` must be set. Both
  /// keep their own entries, so the refusal stays true whichever toolchains come and go.
  ShaderRequest ForNewerToolchain() const;
  /// The same request, for the SPIR-V that a front end has made of its input.
  ShaderRequest ForOutput(const Digest& spirv) const;

  /// The entry's key if the input is SPIR-V, which a digest does not tell.
  Digest key;
  Digest request_id;
  Digest input;
  /// Canonical.
  std::shared_ptr<const v1::Options> options;
  ToolchainChoice toolchain;
  v1::VerifyPolicy policy = v1::VERIFY_POLICY_BEST_EFFORT;
  Requester requester;
};

/// A farm's request for what made an entry, under that toolchain.
ShaderRequest RequestOf(const internal::Entry& entry, const ToolchainChoice& toolchain);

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

}  // namespace shadercache
