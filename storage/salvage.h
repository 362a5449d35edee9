#pragma once

#include <stop_token>

#include "storage/ledger.h"

namespace shadercache {

/// The blob on which a note has a hold, if any.
using HoldOfNote =
    std::function<std::optional<Digest>(const std::string& name, const std::string& value)>;

/// Copies into `fresh` all of a damaged ledger that can still be read, and works out anew all that
/// follows from that. A record goes only whole, with its blobs. The copy has a new identity, since
/// its log may lack lines, though it goes on after `log_head`.
absl::Status Salvage(Database& damaged, Database& fresh, const HoldOfNote& hold_of_note,
                     uint64_t log_head, const std::stop_token& stop);

}  // namespace shadercache
