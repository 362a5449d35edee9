#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "base/spirv_header.h"
#include "storage/pack/format.h"
#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

class Stream {
 public:
  explicit Stream(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t size() const { return end_ - at_; }
  bool failed() const { return failed_; }

  // Reads a varint. `consumes` is 1 to move past it, or 0 to stay, and then the value is of no use.
  [[gnu::always_inline]] uint64_t Varint(uint32_t consumes = 1) {
    if (size() >= 2) [[likely]] {
      const uint32_t first = static_cast<uint8_t>(at_[0]);
      const uint32_t second = static_cast<uint8_t>(at_[1]);
      const uint32_t has_second = first >> 7;
      if ((first & second & consumes << 7) == 0) [[likely]] {
        at_ += consumes + (consumes & has_second);
        return (first & 0x7f) | (second << 7 & (0 - has_second));
      }
    }
    if (consumes == 0) return 0;
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      value |= uint64_t{*at_ & 0x7fU} << shift;
      if ((*at_++ & 0x80) == 0) return value;
    }
    failed_ = true;
    return 0;
  }

  [[gnu::always_inline]] uint32_t Zigzag(uint32_t consumes = 1) {
    const auto value = static_cast<uint32_t>(Varint(consumes));
    return value >> 1 ^ (0 - (value & 1));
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

// Which kind of token comes next is too hard to predict, so the four common kinds are read with
// masks in place of branches.
constexpr uint32_t MaskIf(bool condition) { return 0 - static_cast<uint32_t>(condition); }

bool Decode(Stream tokens, Stream ids, std::string& module) {
  // Each word takes at least a byte.
  const size_t room = std::min<size_t>(tokens.size(), kMaxUnpackedBytes / sizeof(uint32_t));
  if (room < kSpirvHeaderWords) return false;
  const auto memory = std::make_unique_for_overwrite<uint32_t[]>(2 * room);
  uint32_t* const words = memory.get();
  // The ids in the order of their definitions. The place after the last is written too.
  uint32_t* const defined = words + room;
  defined[0] = 0;
  uint32_t definitions = 0;
  std::vector<uint32_t> pending;
  uint32_t last_defined = 0;
  uint32_t last_forward = 0;
  uint32_t unknown_id = 0;

  size_t size = 0;
  while (size < kSpirvHeaderWords) words[size++] = tokens.Varint();
  while (tokens.size() > 0) {
    const uint32_t opcode = tokens.Varint();
    const uint32_t count = tokens.Varint() & 0xffff;
    if (count == 0 || count > room - size) return false;
    const size_t end = size + count;
    words[size++] = count << 16 | opcode;
    while (size < end) {
      const uint64_t token = tokens.Varint();
      const auto value = static_cast<uint32_t>(token >> kTokenBits);
      const auto kind = static_cast<Token>(token & ((1 << kTokenBits) - 1));
      if (kind <= Token::kNew) [[likely]] {
        const uint32_t is_recent = MaskIf(kind == Token::kRecent);
        const uint32_t is_use = is_recent | MaskIf(kind == Token::kOrdinal);
        const uint32_t is_new = MaskIf(kind == Token::kNew);
        const uint32_t place = ((value ^ is_recent) + (definitions & is_recent)) & is_use;
        const uint32_t is_known = MaskIf(place < definitions);
        unknown_id |= is_use & ~is_known;
        last_defined += ids.Zigzag(is_new & 1) & is_new;
        words[size++] = (defined[place & is_known] & is_use) | (last_defined & is_new) |
                        (value & ~(is_use | is_new));
        defined[definitions] = last_defined;
        definitions += is_new & 1;
      } else if (kind == Token::kForward) {
        words[size++] = pending.emplace_back(last_forward += ids.Zigzag());
      } else if (kind == Token::kRaw) {
        if (value > end - size) return false;
        const std::string_view raw = tokens.Take(value * sizeof(uint32_t));
        std::memcpy(words + size, raw.data(), raw.size());
        size += value;
      } else {
        if (value >= pending.size()) return false;
        const auto id = pending.end() - 1 - value;
        words[size++] = *id;
        if (kind == Token::kPending) continue;
        defined[definitions++] = last_defined = *id;
        pending.erase(id);
      }
    }
  }
  if (tokens.failed() || ids.failed() || unknown_id != 0) return false;
  module.assign(reinterpret_cast<const char*>(words), size * sizeof(uint32_t));
  return true;
}

}  // namespace

bool Untranscode(std::string_view coded, std::string& module) {
  Stream whole(coded);
  const std::string_view tokens = whole.Take(whole.Varint());
  module.clear();
  if (whole.failed()) return false;
  if (!tokens.empty()) return Decode(Stream(tokens), whole, module);
  module = whole.Take(whole.size());
  return true;
}

}  // namespace shadercache::pack
