#pragma once

#include "client/cli/doctor/diagnosis.h"
#include "client/rpc/admin_client.h"

namespace shadercache::cli {

/// Checks the caller's access and the health of a reachable daemon, and has the daemon build and
/// prove a small shader, which is not stored.
Diagnoses CheckDaemon(const AdminClient& client, const RequestSettings& settings);

}  // namespace shadercache::cli
