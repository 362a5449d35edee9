#pragma once

#include "server/config/config.h"

// Checks of who can reach the daemon, and of which files its workers can reach.

namespace shadercache {

/// Whether HOST:PORT or unix:PATH can be reached from this machine alone.
bool IsLocal(const std::string& address);

/// Returns InvalidArgument, with what is missing, if the daemon would listen on a network without
/// TLS, access control or a sandbox, unless --insecure is set.
absl::Status CheckExposure(const Config& config);

/// Lists the store and every path that holds secrets. Call this before `ForgetSecretVariables`.
std::vector<std::string> PathsToHide(const Config& config);

}  // namespace shadercache
