#pragma once

#include "server/cache/shader_request.h"
#include "server/workers/await_job.h"

namespace shadercache {

/// Tries to prove a pack's shaders against the stored entries of their requests, and returns those
/// that are not proved. Fails as admin.proto says of CheckPack.
absl::StatusOr<std::vector<v1::PackProblem>> CheckPack(const Toolset& tools, EntryCache& cache,
                                                       Scheduler& compilers,
                                                       const v1::CheckPackRequest& request,
                                                       const HasGone& has_gone);

}  // namespace shadercache
