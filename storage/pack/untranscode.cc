#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "base/spirv_header.h"
#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

class Stream {
 public:
  explicit Stream(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t size() const { return end_ - at_; }
  bool failed() const { return failed_; }

  [[gnu::always_inline]] uint64_t Varint() {
    if (size() >= 2) [[likely]] {
      const uint32_t first = static_cast<uint8_t>(at_[0]);
      const uint32_t second = static_cast<uint8_t>(at_[1]);
      const uint32_t has_second = first >> 7;
      if ((first & second) < 0x80) [[likely]] {
        at_ += 1 + has_second;
        return first + ((second - 1) << 7) * has_second;
      }
    }
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      value |= uint64_t{*at_ & 0x7fU} << shift;
      if ((*at_++ & 0x80) == 0) return value;
    }
    failed_ = true;
    return 0;
  }

  std::string_view Take(uint64_t bytes) {
    failed_ = failed_ || bytes > size();
    const std::string_view taken(at_, std::min<uint64_t>(bytes, size()));
    at_ += taken.size();
    return taken;
  }

 private:
  const char* at_;
  const char* end_;
  bool failed_ = false;
};

// Which kind of token comes next is too hard to predict, so one formula reads the four common
// kinds. The word is an id from the list of definitions, in which 0 comes first, plus a part of the
// value.
struct Formula {
  // The place in that list is the sum of these, the first two times the value and the list's end.
  uint32_t by_value;
  uint32_t by_end;
  uint32_t constant;
  uint32_t is_literal;
  uint32_t is_definition;
};
constexpr std::array<Formula, 4> kFormulas = {{{0, 0, 0, 1, 0},    // kLiteral
                                               {~0U, 1, 0, 0, 0},  // kRecent
                                               {1, 0, 1, 0, 0},    // kOrdinal
                                               {0, 1, 1, 0, 1}}};  // kNew

bool Decode(Stream tokens, Stream ids, size_t max_bytes, std::string& module) {
  // Each word takes at least a byte, and uses at most one distance.
  const size_t room = std::min(tokens.size(), max_bytes / sizeof(uint32_t));
  if (room < kSpirvHeaderWords) return false;
  const auto memory = std::make_unique_for_overwrite<uint32_t[]>(3 * room);
  uint32_t* const words = memory.get();
  uint32_t* const defined = words + room;
  uint32_t* distance = defined + room;
  uint32_t* end_of_distances = distance;
  while (ids.size() > 0 && end_of_distances < distance + room - 1) {
    const auto zigzag = static_cast<uint32_t>(ids.Varint());
    *end_of_distances++ = zigzag >> 1 ^ (0 - (zigzag & 1));
  }
  *end_of_distances = 0;

  defined[0] = 0;
  uint32_t definitions = 0;
  std::vector<uint32_t> pending;
  uint32_t last_forward = 0;
  uint32_t* word = words;
  while (word < words + kSpirvHeaderWords) *word++ = tokens.Varint();
  while (tokens.size() > 0) {
    const uint32_t opcode = tokens.Varint();
    const uint32_t count = tokens.Varint() & 0xffff;
    if (count == 0 || count > static_cast<size_t>(words + room - word)) return false;
    const uint32_t* const end = word + count;
    *word++ = count << 16 | opcode;
    while (word < end) {
      if (distance > end_of_distances) return false;
      const uint64_t token = tokens.Varint();
      const auto value = static_cast<uint32_t>(token >> kTokenBits);
      const auto kind = static_cast<Token>(token & ((1 << kTokenBits) - 1));
      if (kind <= Token::kNew) [[likely]] {
        const Formula& formula = kFormulas[static_cast<size_t>(kind)];
        const uint32_t place =
            value * formula.by_value + definitions * formula.by_end + formula.constant;
        defined[definitions + 1] = defined[definitions] + *distance;
        definitions += formula.is_definition;
        distance += formula.is_definition;
        if (place > definitions) return false;
        *word++ = defined[place] + value * formula.is_literal;
      } else if (kind == Token::kForward) {
        *word++ = pending.emplace_back(last_forward += *distance++);
      } else if (kind == Token::kRaw) {
        if (value > static_cast<size_t>(end - word)) return false;
        const std::string_view raw = tokens.Take(value * sizeof(uint32_t));
        std::memcpy(word, raw.data(), raw.size());
        word += value;
      } else {
        if (value >= std::min(pending.size(), kMaxPendingSearched)) return false;
        const auto id = pending.end() - 1 - value;
        *word++ = *id;
        if (kind == Token::kPending) continue;
        defined[++definitions] = *id;
        pending.erase(id);
      }
    }
  }
  if (tokens.failed() || ids.failed() || distance > end_of_distances) return false;
  module.assign(reinterpret_cast<const char*>(words), (word - words) * sizeof(uint32_t));
  return true;
}

}  // namespace

bool Untranscode(std::string_view coded, size_t max_bytes, std::string& module) {
  Stream whole(coded);
  const std::string_view tokens = whole.Take(whole.Varint());
  module.clear();
  if (whole.failed()) return false;
  if (!tokens.empty()) return Decode(Stream(tokens), whole, max_bytes, module);
  if (whole.size() > max_bytes) return false;
  module = whole.Take(whole.size());
  return true;
}

}  // namespace shadercache::pack
