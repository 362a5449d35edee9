#pragma once

#include <vector>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"
#include "compiler/verifier/trials/random.h"

// What is easily taken for a given operation, constant or value.

namespace shadercache::testing {

/// Gives the instruction another operation with the same operands. False if there is none.
bool ChangeOperation(spirv::Instruction& instruction, verifier::Random& random);

/// A constant near a 32-bit one or a vector of them, or a specialization constant's default.
/// 0 for anything else.
spirv::Id NearbyConstant(const spirv::Index& index, spirv::Builder& builder, spirv::Id constant,
                         verifier::Random& random);

/// Writes a computation that gives `value` back, always or nearly always, and returns its result.
/// 0 unless it is a boolean or a 32-bit scalar.
spirv::Id NearIdentity(const spirv::Index& index, spirv::Emitter& code, spirv::Id value,
                       verifier::Random& random);

}  // namespace shadercache::testing
