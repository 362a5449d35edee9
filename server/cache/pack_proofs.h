#pragma once

#include "server/cache/shader_request.h"
#include "server/workers/await_job.h"

namespace shadercache {

/// Tries to prove a pack's shaders against the stored entries of their requests, and returns those
/// that are not proved. Fails as admin.proto says of ProvePack.
absl::StatusOr<std::vector<v1::UnprovedShader>> ProvePack(const Setup& setup, EntryCache& cache,
                                                          Scheduler& compilers,
                                                          const v1::ProvePackRequest& request,
                                                          const HasGone& has_gone);

}  // namespace shadercache
