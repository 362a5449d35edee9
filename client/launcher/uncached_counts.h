#pragma once

// The reasons why the launcher ran compilers itself wait in a file until a daemon has taken them.

#include <map>
#include <string>

#include "client/rpc/connection.h"
#include "proto/command/uncached.h"

namespace shadercache::launcher {

/// Any number of processes may call these at once.
void CountUncached(command::Uncached reason);

/// Those that no daemon has taken, by name.
std::map<std::string, uint32_t> UnreportedCounts();

/// Hands them to a daemon, or keeps them if that fails. Does nothing if there are none.
absl::Status ReportUncached(const Connection& connection, Deadline deadline);

}  // namespace shadercache::launcher
