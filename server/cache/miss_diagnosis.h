#pragma once

#include "proto/identity/options.h"
#include "server/cache/shader_request.h"

namespace shadercache {

/// Why a request that has just missed did. It must be asked before the work is done.
v1::MissReason DiagnoseMiss(const Toolset& tools, EntryCache& cache, const ShaderRequest& request,
                            const std::string& project, const std::string& name);

inline v1::MissCause CauseOf(Fate fate) {
  return fate == Fate::kPurged    ? v1::MISS_CAUSE_PURGED
         : fate == Fate::kDamaged ? v1::MISS_CAUSE_DAMAGED
                                  : v1::MISS_CAUSE_EVICTED;
}

/// Both are canonical. Empty only if they are equal.
std::vector<v1::OptionChange> ChangesBetween(const Options& was, const Options& now);

}  // namespace shadercache
