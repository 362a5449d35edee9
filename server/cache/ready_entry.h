#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "server/cache/entries.h"

namespace shadercache {

/// An entry with the parts of its answers already encoded, so that a hit only joins them. Protobuf
/// reads encodings that follow one another as one message, and each part is that of some fields of
/// a `v1::Shader`.
class ReadyEntry {
 public:
  struct ModuleParts {
    /// The module, its evidence and its warnings.
    std::string shader;
    std::string reflection;
    /// Then `shader` leaves out the smoke test's state, which depends on the daemon's device.
    bool awaits_smoke_test = false;
  };

  /// For describing or judging an entry. It has no parts, so it cannot be served.
  ReadyEntry(const Digest& key, internal::Entry entry);
  /// `compiled` must have the small modules that can be selected. With `with_reference` the
  /// reference is encoded even if no policy selects it.
  ReadyEntry(const Digest& key, const internal::Compiled& compiled, bool with_reference = false);

  const Digest& key() const { return key_; }
  const internal::Entry& entry() const { return entry_; }
  const Cost& cost() const { return cost_; }
  /// The fields that an alias has in place of its target's, such as the key.
  const std::string& own_fields() const { return own_fields_; }
  const ModuleParts& parts(bool of_reference) const {
    return of_reference ? reference_ : candidate_;
  }
  /// `parts(of_reference).shader` with the module compressed. The first call makes it.
  const std::string& CompressedShader(bool of_reference) const;
  bool has_large_module() const { return has_large_module_; }

  /// About how much memory it takes.
  size_t Footprint() const;

  /// For `ServingPolicy`: a version of the revocation list that had nothing against this entry.
  mutable std::atomic<uint64_t> cleared_by_version = 0;
  /// `RequestLog::StampOf` its last hit that was listed.
  mutable std::atomic<uint64_t> listed_hit = 0;

 private:
  // What a hit reads comes first.
  Digest key_;
  bool has_large_module_;
  Cost cost_;
  std::string own_fields_;
  ModuleParts candidate_;
  ModuleParts reference_;
  mutable std::array<std::pair<std::once_flag, std::string>, 2> compressed_;
  internal::Entry entry_;
};

using CachedEntry = std::shared_ptr<const ReadyEntry>;

/// What a key leads to: an entry, directly or through an alias.
struct ResolvedEntry {
  /// False for a miss, and for an alias whose target has gone.
  explicit operator bool() const { return target != nullptr; }

  /// The entry under the key that was asked for.
  const ReadyEntry& named() const { return alias != nullptr ? *alias : *target; }
  const Digest& key() const { return named().key(); }
  /// The entry that has the modules, the report and any refusal.
  const internal::Entry& entry() const { return target->entry(); }
  /// The two as one, for people.
  internal::Entry Merged() const;
  Cost cost() const;

  CachedEntry target;
  CachedEntry alias;
};

}  // namespace shadercache
