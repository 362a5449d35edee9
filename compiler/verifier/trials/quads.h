#pragma once

#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/trials/state.h"

namespace shadercache::verifier {

/// Fills in `FragmentEnd::split_quad` throughout a fragment shader's results. In doubt a quad of
/// the reference is split, and one of the candidate is not.
void MarkSplitQuads(const Plan& plan, Copy copy, State& results);

/// For results that have been marked.
bool IsInSplitQuad(const Plan& plan, const State& results, uint32_t pixel);

}  // namespace shadercache::verifier
