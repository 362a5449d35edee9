#pragma once

#include <string>

namespace shadercache {

/// One line on standard error, with the time. Control characters are escaped, since clients choose
/// some of the text.
void LogInfo(const std::string& message);
void LogWarning(const std::string& message);

}  // namespace shadercache
