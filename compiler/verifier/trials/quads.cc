#include "compiler/verifier/trials/quads.h"

#include <optional>

namespace shadercache::verifier {
namespace {

uint32_t OffsetOf(const Plan& plan, uint32_t pixel) {
  return plan.finished.offset - plan.results_offset + pixel * kCellBytes;
}

}  // namespace

void MarkSplitQuads(const Plan& plan, Copy copy, State& results) {
  for (uint32_t quad = 0; quad < kInvocations / 4; ++quad) {
    const uint32_t corner = quad / (kSide / 2) * 2 * kSide + quad % (kSide / 2) * 2;
    const std::array pixels = {corner, corner + 1, corner + kSide, corner + kSide + 1};
    std::optional<uint32_t> derivatives;
    bool differs = false;
    bool lost_one = false;
    for (const uint32_t pixel : pixels) {
      const auto end = Read<FragmentEnd>(&results[OffsetOf(plan, pixel)]);
      // A discarded pixel leaves no record.
      lost_one |= end.kept == 0;
      if (end.kept == 0) continue;
      differs |= derivatives.value_or(end.derivatives) != end.derivatives;
      derivatives = end.derivatives;
    }
    const uint32_t split = differs || (lost_one && !IsOfCandidate(copy)) ? 1 : 0;
    for (const uint32_t pixel : pixels)
      Write(&results[OffsetOf(plan, pixel) + offsetof(FragmentEnd, split_quad)], split);
  }
}

bool IsInSplitQuad(const Plan& plan, const State& results, uint32_t pixel) {
  return Read<FragmentEnd>(&results[OffsetOf(plan, pixel)]).split_quad != 0;
}

}  // namespace shadercache::verifier
