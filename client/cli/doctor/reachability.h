#pragma once

#include "client/cli/doctor/diagnosis.h"
#include "client/net/credentials.h"

namespace shadercache::cli {

/// Connects and shakes hands without gRPC, which gives one error for every way that those can fail.
/// It sends no token.
Diagnoses CheckReachability(const std::string& address, const Credentials& credentials);

}  // namespace shadercache::cli
