#pragma once

#include "compiler/spirv/module.h"
#include "shadercache/v1/report.pb.h"

namespace shadercache {

/// `prover::Prove`, timed, as a report has it.
v1::Proof Prove(const spirv::Module& reference, const spirv::Module& candidate);

}  // namespace shadercache
