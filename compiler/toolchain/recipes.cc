#include "compiler/toolchain/recipes.h"

namespace shadercache {

void SetRecipe(const Passes& stock_names, google::protobuf::RepeatedPtrField<std::string>& recipe) {
  for (const std::string& name : stock_names) {
    // The first takes members out of buffers, and the second variables out of entry points.
    if (name == "eliminate-dead-members" || name.starts_with("remove-unused-interface-var"))
      continue;
    // No flag runs this one alone.
    if (name == "dedupe-interlock-invocation") continue;
    *recipe.Add() = name == "interp-fixup" ? "interpolate-fixup" : name;
  }
}

}  // namespace shadercache
