#pragma once

// Finds entries by other things than their keys, through the store's index. What cannot be read
// counts as absent, and a tag is a hash, so a key that is found may be of another entry.

#include "server/cache/entries.h"
#include "storage/transaction.h"

namespace shadercache::entry_index {

/// `target` is null unless the entry is an alias.
IndexEntry IndexEntryOf(const internal::Entry& entry, const internal::Entry* target);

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
/// Those that took longest to compile and check.
std::vector<Digest> Costliest(const Transaction& store, size_t limit);
/// Those on which the optimiser failed, the latest first.
std::vector<Digest> Faulty(const Transaction& store, size_t limit);

/// Those whose name holds `text` in any ASCII case, or whose key or input digest starts with it in
/// hex. It reads the whole index unless it finds `limit` of them.
std::vector<Digest> Search(const Transaction& store, const std::string& text, size_t limit);

}  // namespace shadercache::entry_index
