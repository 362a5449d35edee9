#include "client/library/stand_in.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include <spirv/unified1/spirv.hpp>

#include "base/spirv_header.h"
#include "base/spirv_legality.h"
#include "proto/identity/input_kind.h"

namespace shadercache::library {
namespace {

bool HasDeclaredSize(std::string_view container) {
  constexpr size_t kSizeAt = 24;
  uint32_t size = 0;
  if (container.size() > kSizeAt)
    container.copy(reinterpret_cast<char*>(&size), sizeof(size), kSizeAt);
  return size == container.size();
}

}  // namespace

bool MayStandIn(std::string_view input, const Options& options) {
  if (options.clamp_fetch || !options.guard_bindless.empty()) return false;
  if (std::ranges::any_of(options.passes, ChangesMeaning)) return false;
  if (KindOf(input) == InputKind::kContainer)
    return !options.front_end.to_spirv && HasDeclaredSize(input);
  if (input.size() % sizeof(uint32_t) != 0 || input.size() <= kSpirvHeaderWords * sizeof(uint32_t))
    return false;
  // The caller's bytes need not be aligned.
  std::vector<uint32_t> words(input.size() / sizeof(uint32_t));
  std::memcpy(words.data(), input.data(), input.size());
  if (words.front() != spv::MagicNumber) return false;
  LegalityChecker checker;
  bool ends_function = false;
  for (auto rest = std::span(words).subspan(kSpirvHeaderWords); !rest.empty();) {
    const size_t count = rest[0] >> spv::WordCountShift;
    const auto op = static_cast<spv::Op>(rest[0] & spv::OpCodeMask);
    if (count == 0 || count > rest.size()) return false;
    if (checker.CheckWords(op, rest.subspan(1, count - 1)) != nullptr) return false;
    if (op == spv::OpFunction || op == spv::OpFunctionEnd) ends_function = op == spv::OpFunctionEnd;
    rest = rest.subspan(count);
  }
  return ends_function && !HasSpeculativeCapabilities(checker.capabilities());
}

}  // namespace shadercache::library
