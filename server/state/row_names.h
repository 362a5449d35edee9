#pragma once

// The rows that more than one part of the daemon knows. docs/formats.md lists them all.

namespace shadercache::row_names {

// In the journal.

/// Random, and new whenever clients can no longer trust their places in the invalidation log.
inline constexpr char kIdentity[] = "identity";
/// The first identity. It tells whether a journal and a cache belong together.
inline constexpr char kLineage[] = "lineage";
inline constexpr char kLostAt[] = "lost-at";
/// Each pin, and the batches of keys that it holds.
inline constexpr char kPinPrefix[] = "pin/";
inline constexpr char kPinnedKeysPrefix[] = "pinned/";
/// How far the fleet's log has been applied.
inline constexpr char kFleetPosition[] = "fleet/position";

// In the cache's metadata.

/// The journal as the cache last saw it, which shows if that has since lost writes.
inline constexpr char kJournalSeen[] = "journal";
/// The tasks that wait in jobs.
inline constexpr char kTaskPrefix[] = "chore/";

// In both: the journal has a job as of its last change of state, and the cache its progress since.

inline constexpr char kJobPrefix[] = "job/";

}  // namespace shadercache::row_names
