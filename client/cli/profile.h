#pragma once

#include "client/cli/commands.h"
#include "shadercache/shadercache.hpp"

namespace shadercache::cli {

/// The command line's options, as the library takes them. Fails as `shc::MakeProfile` does.
shc::Profile MakeProfile(const Arguments& arguments);

}  // namespace shadercache::cli
