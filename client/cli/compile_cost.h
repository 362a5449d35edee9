#pragma once

#include <cstdint>
#include <string_view>

namespace shadercache {

/// A guess at how long an input takes to optimise, for starting the slowest first. For SPIR-V it is
/// the size that the largest function has once its calls are inlined, and otherwise the input's
/// size. Safe on any bytes.
uint64_t EstimateCompileCost(std::string_view input);

}  // namespace shadercache
