#pragma once

#include <stop_token>

#include "server/compile/dispatcher.h"
#include "shadercache/internal/pipelines.pb.h"

namespace shadercache {

/// Puts in place of each module what a layer that swaps shaders would get for it, compiling that if
/// it must. A module that the daemon refuses stays, as it does in the game.
absl::Status SwapShaders(const TieredCache& cache, Dispatcher& dispatcher,
                         const std::stop_token& stop, const std::string& application,
                         v1::VerifyPolicy policy, internal::BuilderRequest::Build& build);

}  // namespace shadercache
