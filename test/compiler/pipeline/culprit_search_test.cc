#include "compiler/pipeline/culprit_search.h"

#include <algorithm>

#include "compiler/pipeline/run_passes.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

TEST(CulpritSearchTest, NamesTheFirstFaultyPassAndKeepsAllSoundOnes) {
  ExpectProperty(300, [] {
    Passes passes(Below(50) + 1);
    for (std::string& pass : passes) pass = std::string(1, static_cast<char>('a' + Below(12)));
    const Passes faulty = {passes[Below(passes.size())], passes[Below(passes.size())]};
    const int max_steps = static_cast<int>(Below(25));
    int steps = 0;
    const auto is_good = [&](const Passes& list) { return Without(list, faulty) == list; };
    const SearchResult result = FindCulprit(passes, max_steps, [&](const Passes& list) {
                                  ++steps;
                                  return is_good(list);
                                }).value();
    RC_ASSERT(steps <= max_steps);
    RC_ASSERT(is_good(result.passing));
    // Six steps bisect the list, and one more tries what is left.
    if (max_steps >= 6)
      RC_ASSERT(result.failing ==
                Passes(passes.begin(), std::ranges::find_first_of(passes, faulty) + 1));
    if (max_steps >= 14) RC_ASSERT(result.passing == Without(passes, faulty));
  });
}

}  // namespace
}  // namespace shadercache::testing
