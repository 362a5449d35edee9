#pragma once

#include "server/config/config.h"

// Who could reach the daemon, and what its workers could.

namespace shadercache {

/// Whether HOST:PORT or unix:PATH can be reached from this machine alone.
bool IsLocal(const std::string& address);

/// Returns InvalidArgument, with what is missing, if the daemon would be open to a network
/// unguarded, and has not been told to be.
absl::Status CheckExposure(const Config& config);

/// The store, and all that holds secrets. Call it before `ForgetSecretVariables`.
std::vector<std::string> PathsToHide(const Config& config);

}  // namespace shadercache
