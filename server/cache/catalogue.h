#pragma once

#include "shadercache/internal/entry.pb.h"
#include "storage/ledger.h"

// Finds entries by other things than their keys, through the cards that they are stored with. What
// cannot be read counts as absent, and a hash may lead to a stranger.

namespace shadercache::catalogue {

Card CardOf(const internal::Entry& entry);

uint64_t TagOf(const Digest& digest);
/// A path is the same with or without "./" before it.
uint64_t TagOf(std::string_view project, std::string_view name);

/// With any options and tools.
std::vector<Digest> OfInput(const Ledger& ledger, uint64_t input_tag, size_t limit);
/// With any tools.
std::vector<Digest> OfRequest(const Ledger& ledger, const Digest& input, const Digest& request_id);
/// Reads every card, and gives each key with the tag of its request id.
absl::Status ListRequests(
    const Ledger& ledger,
    const std::function<void(uint64_t request_tag, const Digest& key)>& visit);
/// The latest first.
std::vector<Digest> Named(const Ledger& ledger, const std::string& project, const std::string& name,
                          size_t limit);
/// Those that took longest to compile and check.
std::vector<Digest> Costliest(const Ledger& ledger, size_t limit);
/// Those on which the optimiser failed, the latest first.
std::vector<Digest> Faulty(const Ledger& ledger, size_t limit);

/// Those whose name holds `text` in any ASCII case, or whose key or input digest starts with it in
/// hex. It reads every card unless it finds `limit` of them.
std::vector<Digest> Search(const Ledger& ledger, const std::string& text, size_t limit);

}  // namespace shadercache::catalogue
