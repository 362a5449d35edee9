#pragma once

#include <optional>
#include <string>

#include "compiler/spirv/module.h"
#include "shadercache/v1/report.pb.h"

namespace shadercache {

/// `prover::Prove`, timed, as a report has it.
v1::Proof Prove(const spirv::Module& reference, const spirv::Module& candidate);
/// Where that proof stops. Empty if it does not.
std::optional<std::string> WhyUnproved(const spirv::Module& reference,
                                       const spirv::Module& candidate);

}  // namespace shadercache
