#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace shadercache {

/// Guards against DNS rebinding, in which a web site points its own name at the daemon's address
/// and has a visitor's browser read from it. The Host `header` must hold an IP address, localhost,
/// this machine's name or one of `allowed`. Returns PermissionDenied otherwise.
absl::Status CheckHostHeader(const std::string& header, const std::vector<std::string>& allowed);

}  // namespace shadercache
