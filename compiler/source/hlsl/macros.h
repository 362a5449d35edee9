#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/identity/front_end_options.h"

namespace shadercache::source::hlsl {

/// The macros that DXC defines and `options` does not, each as "NAME=VALUE". `stage` is a bit of
/// stages.h, and `spirv_version` a header's word.
std::vector<std::string> PredefinedMacros(const FrontEndOptions& options, uint32_t stage,
                                          uint32_t spirv_version);

}  // namespace shadercache::source::hlsl
