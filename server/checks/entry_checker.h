#pragma once

#include "server/cache/evidence.h"
#include "server/cache/shader_request.h"
#include "server/monitor/counters.h"

namespace shadercache {

/// Runs an entry on the device, and stores what is found. A shader that fails is withdrawn.
/// Thread-safe. The daemon must have a device.
class EntryChecker {
 public:
  EntryChecker(const Toolset& tools, EntryCache& cache, Counters& counters)
      : tools_(tools), cache_(cache), counters_(counters) {}

  /// Gives the entry under `key` the smoke test that it lacks on the present device, and leaves the
  /// result in `compiled` whatever the store does. Fails for a fault that may pass.
  absl::Status SmokeTest(const Digest& key, internal::Compiled& compiled, Worker& worker);

  /// Does all that `NextCheck` asks for a stored entry. Fails for a fault that may pass, and if the
  /// result cannot be stored.
  absl::Status Finish(const Digest& key, Worker& worker);

 private:
  // Says which check an entry needs next.
  using Plan = std::function<std::optional<v1::CheckKind>(const Digest&, const internal::Entry&)>;
  struct Result {
    absl::Status run;
    absl::Status stored;
  };

  Result CheckOnce(const Digest& key, internal::Compiled& compiled, const Plan& plan,
                   Worker& worker);
  absl::Status Run(v1::CheckKind kind, internal::Compiled& compiled, Worker& worker);
  void Report(const v1::Check& check, const internal::Entry& entry);
  absl::Status Unflag(const Digest& key);

  const Toolset& tools_;
  EntryCache& cache_;
  Counters& counters_;
};

}  // namespace shadercache
