#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include <absl/container/inlined_vector.h>

#include "proto/identity/checksum.h"

namespace shadercache {

using ProjectId = uint64_t;
/// Requests that name no project share the id of the empty name.
inline ProjectId IdOfProject(std::string_view name) { return Xxh3(name); }

/// Who uses a record.
struct Requester {
  /// Empty if it is not known.
  std::optional<ProjectId> project;
  /// A farm only gets a record ready, which does not show that anybody wants it.
  bool is_farm = false;

  friend bool operator==(const Requester&, const Requester&) = default;
};

/// The accesses to one record that are not written yet.
struct Accesses {
  void Add(const Requester& requester, uint64_t count);

  uint64_t by_engines = 0;
  absl::InlinedVector<ProjectId, 2> projects;
};

/// How a record has been used. Times are seconds of Unix time.
struct AccessStats {
  /// A record that no engine has asked for in this long is evicted first.
  static constexpr std::chrono::seconds kStaleAfter = std::chrono::days(14);

  /// Returns whether the record now goes to the back of its eviction queue.
  bool Add(const Accesses& accesses, uint64_t now);
  /// The number of engines' requests, each counting half as much with every week.
  double HeatAt(uint64_t now) const;

  /// The record's position in its eviction queue. 0 while a pin keeps it out of the queues.
  uint64_t position = 0;
  /// When an engine last asked for it. 0 while it has only been pre-warmed.
  uint64_t asked_at = 0;
  /// As of `asked_at`.
  double heat = 0;
  /// The first 32 that used it.
  absl::InlinedVector<ProjectId, 2> projects;
};

bool IsStale(uint64_t asked_at, uint64_t now);
uint64_t UnixSeconds();

}  // namespace shadercache
