#pragma once

// Finds entries by other things than their keys, through the store's index. What cannot be read
// counts as absent, and a tag is a hash, so a key that is found may be of another entry.

#include "server/cache/entries.h"
#include "shadercache/internal/lists.pb.h"
#include "storage/transaction.h"

namespace shadercache::entry_index {

IndexEntry IndexEntryOf(const internal::Entry& entry);
internal::EntrySummary SummaryOf(const internal::Entry& entry);

uint64_t TagOf(const Digest& digest);
/// A path is the same with or without "./" before it.
uint64_t TagOf(std::string_view project, std::string_view name);

/// With any options and tools.
std::vector<Digest> OfInput(const Transaction& store, uint64_t input_tag, size_t limit);
/// With any tools.
std::vector<Digest> OfRequest(const Transaction& store, const Digest& input,
                              const Digest& request_id);
/// Reads the whole index, and gives each key with the tag of its request id.
absl::Status ListRequests(
    const Transaction& store,
    const std::function<void(uint64_t request_tag, const Digest& key)>& visit);
/// The latest first.
std::vector<Digest> Named(const Transaction& store, const std::string& project,
                          const std::string& name, size_t limit);
/// Those on which the optimiser failed, the latest first.
std::vector<Digest> Faulty(const Transaction& store, size_t limit);

}  // namespace shadercache::entry_index
