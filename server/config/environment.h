#pragma once

#include "server/config/file.h"

namespace shadercache {

/// Reads SHADERCACHED_MAX_SIZE as max-size, and so on. An empty variable counts as unset. Colons
/// separate the values of a list.
std::vector<Setting> ReadSettingsFromEnvironment();

/// Unsets each variable whose name says that it is secret, since workers inherit the rest.
void ForgetSecretVariables();

}  // namespace shadercache
