#pragma once

#include "server/cache/entries.h"

namespace shadercache {

/// What must be taken back when `after` is stored under `key`, in the place of `before`, which is
/// null if there was nothing. Empty if all that may have been served is still right.
std::optional<v1::Invalidation> WithdrawalBy(const Digest& key, const internal::Entry* before,
                                             const internal::Entry& after);

}  // namespace shadercache
