#pragma once

#include <google/protobuf/repeated_field.h>

#include "compiler/toolchain/toolchain.h"

namespace shadercache {

/// Turns the pass names of a stock recipe into flags that replay it, less the passes that cannot
/// preserve an interface.
void SetRecipe(const Passes& stock_names, google::protobuf::RepeatedPtrField<std::string>& recipe);

}  // namespace shadercache
