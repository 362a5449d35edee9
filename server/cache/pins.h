#pragma once

#include "server/cache/outbox.h"
#include "storage/store.h"

namespace shadercache {

PinId IdOf(const std::string& project, const std::string& name);

internal::Directive PinDirective(const std::string& project, const std::string& name,
                                 std::span<const Digest> keys);

/// The pin is made if it is new.
absl::Status AddToPin(Ledger& ledger, const internal::PinnedKeys& pinned);

/// For each pair whose first key the pin holds, has it hold the second instead. A fleet is told of
/// the new keys.
absl::Status MovePin(Ledger& ledger, const Outbox& outbox, const v1::Pin& named,
                     std::span<const std::pair<Digest, Digest>> moves);

/// Has a pin hold a second key for a shader that it counts already.
absl::Status PinBeside(Store& store, const Outbox& outbox, const std::string& project,
                       const std::string& name, const Digest& key);

absl::StatusOr<v1::ListPinsResponse> ListPins(const Store& store);

/// Returns the pin as it was, or NotFound. If it fails part of the way, it may be repeated.
absl::StatusOr<v1::Pin> Unpin(Store& store, const Outbox& outbox, const v1::Pin& named);

/// Tells a fleet that this daemon joins of all its pins.
absl::Status AnnouncePins(Store& store, const Outbox& outbox);

}  // namespace shadercache
