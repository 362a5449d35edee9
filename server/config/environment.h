#pragma once

#include "server/config/file.h"

namespace shadercache {

/// SHADERCACHED_MAX_SIZE is max-size, and so on. An empty one is not set, and lists of paths have
/// colons.
std::vector<Setting> ReadSettingsFromEnvironment();

/// Unsets each variable whose name says that it is secret, since workers inherit the rest.
void ForgetSecretVariables();

}  // namespace shadercache
