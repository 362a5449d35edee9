#pragma once

// What follows from an entry alone: its names, and how an alias and its target make one.

#include "proto/conversions.h"
#include "proto/size_limits.h"
#include "server/monitor/activity.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

Digest RequestIdOf(const internal::Entry& entry);
/// The key of a request's entry. `front_end` is a fingerprint's bytes, or empty for SPIR-V.
Digest KeyOf(const Digest& request_id, const Digest& toolchain, const std::string& front_end);
Digest KeyOf(const internal::Entry& entry);

/// Whether the entry is a source's, and only points to that of the SPIR-V which the source became.
inline bool IsAlias(const internal::Entry& entry) {
  return entry.has_target() && !entry.has_reference();
}
inline Digest TargetOf(const internal::Entry& alias) {
  return Digest::Trusted(alias.target().key());
}
/// An entry whose only artifact goes through no pipeline, for the given reason.
internal::Compiled UnprovedEntry(const std::string& artifact, const std::string& reason);

/// The target's entry as people see it under the alias's name.
internal::Entry SeenThrough(const internal::Entry& alias, internal::Entry target);

/// Whether the module is too large to travel inside an answer.
inline bool IsLarge(const internal::Variant& variant) {
  return variant.digest().size_bytes() > kMaxInlineBytes;
}

/// What making the entry took. For an alias, that is only the front end's work.
Cost CostOf(const internal::Entry& entry);

/// Projects share entries, but one does not get to know what another calls them: it gets the key.
inline std::string NameWithin(const std::string& project, const Digest& key,
                              const internal::Entry& entry) {
  return entry.project() == project ? entry.name() : key.hex();
}

/// An invalidation that names the entry, and says no more.
v1::Invalidation InvalidationOf(const Digest& key, const internal::Entry& entry);

}  // namespace shadercache
