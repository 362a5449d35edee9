#pragma once

#include "server/cache/ready_entry.h"
#include "server/cache/verdict.h"
#include "server/state/revocation_list.h"
#include "server/workers/device_probe.h"

namespace shadercache {

/// What happens next to a request: the first two end it, and the others are work that it waits for.
enum class Action {
  kServe,
  kRefuse,
  /// There is no entry, or it was purged.
  kCompile,
  kProve,
  /// The entry's optimised shader is banned, so it must be left with only its reference.
  kDropCandidate,
  kSmokeTest,
};

struct Decision {
  bool is_final() const { return action == Action::kServe || action == Action::kRefuse; }
  /// Whether a worker that compiles has to get to it first.
  bool needs_build() const { return !is_final() && action != Action::kSmokeTest; }

  Action action = Action::kCompile;
  /// For `kServe`. For `kDropCandidate` only its reason is set, to that of the ban.
  Selection selection;
};

/// The one place that decides what may be served. Entries are never swept when something is
/// revoked: whichever tier one comes from, it is judged here as it leaves. Thread-safe.
class ServingPolicy {
 public:
  ServingPolicy(const RevocationList& revocations, const DeviceProbe& device)
      : revocations_(revocations), device_(device) {}

  /// For `required` it may wait for the daemon to find its device.
  Decision Decide(const ResolvedEntry& found, v1::VerifyPolicy policy) const;

  /// Whether any request would be answered from the entry as it is.
  bool IsLive(const ResolvedEntry& found) const {
    return Decide(found, v1::VERIFY_POLICY_OFF).is_final();
  }

  /// For a blob that is asked for by its digest alone. A banned one is allowed only if `Decide` has
  /// just served it for another reference, for which it is right.
  bool MayDownload(const Digest& blob) const;

 private:
  std::optional<Revocation> RevocationOf(const ReadyEntry& ready) const;

  const RevocationList& revocations_;
  const DeviceProbe& device_;
  mutable Mutex mutex_;
  // Banned modules of entries that are not revoked, with the list's version when that was found.
  mutable absl::flat_hash_map<Digest, uint64_t> right_elsewhere_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
