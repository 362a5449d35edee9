#pragma once

#include <google/protobuf/repeated_field.h>

#include "compiler/toolchain/toolchain.h"

namespace shadercache {

/// Turns the pass names of a stock recipe into flags that replay it, less the passes that cannot
/// preserve an interface.
void SetRecipe(const Passes& stock_names, google::protobuf::RepeatedPtrField<std::string>& recipe);

/// The stock -O recipe removes dead code eight times, which is a third of its time. This leaves the
/// removal before the first ssa-rewrite, which spares all later passes the remains of inlining, and
/// those after the last, which take out what the others would have.
Passes WithFewerCleanups(const Passes& stock_names);

}  // namespace shadercache
