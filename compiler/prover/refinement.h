#pragma once

#include <optional>
#include <string>

#include "compiler/prover/evaluate/streams.h"

namespace shadercache::prover {

/// Says where `candidate` is not shown to be one of the values that `reference` allows. Empty if
/// it is. The terms up to the id `last_of_candidate` were made for the candidate.
std::optional<std::string> FindMismatch(Graph& graph, const Streams& streams, Term reference,
                                        Term candidate, uint32_t last_of_candidate);

}  // namespace shadercache::prover
