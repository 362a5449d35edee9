#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// The words of results that may be live early on account of one earlier sample.
inline constexpr uint32_t kMaxHoistedWords = 16;

/// Moves each sample, gather or fetch up beside an earlier one whose result it does not need, with
/// the pure arithmetic that it does need, so that their latencies overlap.
///
/// It moves only between blocks that always run together, and never across a barrier, a call, a
/// write to a buffer or image, a discard, a demote, or an instruction that it does not know. It
/// follows values, not variables, so it belongs after the passes that remove those.
/// Preserves the interface and behaviour. Deterministic, and safe on a module that has not been
/// validated. Returns how many it moved.
size_t HoistSamples(spirv::Module& module);

}  // namespace shadercache::passes
