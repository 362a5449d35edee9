#pragma once

#include <memory>
#include <string>

#include "proto/identity/digest.h"
#include "proto/size_limits.h"
#include "server/monitor/activity.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

inline bool IsLarge(const internal::Variant& variant) {
  return variant.digest().size_bytes() > kMaxInlineBytes;
}

Cost CostOf(const internal::Entry& entry);

/// An entry with the parts of its answers already encoded, so that a hit only joins them. Protobuf
/// reads encodings that follow one another as one message.
class ReadyEntry {
 public:
  /// Each is the encoding of some fields of a `v1::Shader`.
  struct Parts {
    /// All but the reflection, the report and what the request's policy decides.
    std::string shader;
    std::string reflection;
    /// Then `shader` leaves out the smoke test's state, which depends on the daemon's device.
    bool awaits_smoke_test = false;
  };

  /// `compiled` must have the small modules that will be served. Without `with_reference`, that
  /// one is not.
  ReadyEntry(const Digest& key, const internal::Compiled& compiled, bool with_reference);

  const Digest& key() const { return key_; }
  const internal::Entry& entry() const { return entry_; }
  const Cost& cost() const { return cost_; }
  const Parts& parts(bool of_reference) const { return of_reference ? reference_ : candidate_; }
  /// Whether one of its modules is too large to travel inline.
  bool has_large_module() const { return has_large_module_; }
  /// About how much memory it takes.
  size_t Footprint() const;

 private:
  // What a hit reads comes first.
  Digest key_;
  bool has_large_module_;
  Cost cost_;
  Parts candidate_;
  Parts reference_;
  internal::Entry entry_;
};

using CachedEntry = std::shared_ptr<const ReadyEntry>;

}  // namespace shadercache
