#include "compiler/toolchain/recipes.h"

#include <algorithm>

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

Passes WithFewerCleanups(const Passes& stock_names) {
  constexpr char kSsaRewrite[] = "ssa-rewrite";
  const auto first = std::ranges::find(stock_names, kSsaRewrite);
  if (first == stock_names.end()) return stock_names;
  const auto past_last = std::find(stock_names.rbegin(), stock_names.rend(), kSsaRewrite).base();
  Passes kept;
  for (auto pass = stock_names.begin(); pass != stock_names.end(); ++pass) {
    if (*pass != "eliminate-dead-code-aggressive" || pass + 1 == first || pass >= past_last)
      kept.push_back(*pass);
  }
  return kept;
}

}  // namespace shadercache
