#pragma once

#include <string_view>

#include "proto/identity/options.h"

namespace shadercache::library {

/// Whether a driver could be given `input` in place of what `options` make of it, as far as that
/// can be told without the daemon: it is well-formed SPIR-V in the host's byte order, needs no
/// legalizing, is not DXC's unfinished output, and no guard is demanded. One pass over its words.
bool MayStandIn(std::string_view input, const Options& options);

}  // namespace shadercache::library
