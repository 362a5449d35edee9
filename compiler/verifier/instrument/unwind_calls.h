#pragma once

#include "compiler/spirv/builder.h"
#include "compiler/spirv/uses.h"

namespace shadercache::verifier {

/// The return that suits a function, with an undefined value if it must have one.
spirv::Instruction AnyReturn(spirv::Builder& builder, spirv::Id return_type);

/// Has every caller of `functions`, and their callers in turn, return at once if the boolean
/// variable `ended` is true after the call. That stands in for an instruction that ends the
/// invocation. The result is invalid where such a call is in a loop's header or continue construct.
void UnwindCalls(spirv::Builder& builder, spirv::IdSet functions, spirv::Id ended);

}  // namespace shadercache::verifier
