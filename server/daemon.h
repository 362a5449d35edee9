#pragma once

#include "server/config/config.h"

namespace shadercache {

/// Returns on a signal, or when it has been idle for as long as it may. No thread may have started.
absl::Status Serve(const Config& config);

/// Does what `Serve` does before it opens the store and its ports, and says what it would serve
/// with.
absl::StatusOr<std::string> CheckConfig(const Config& config);

}  // namespace shadercache
