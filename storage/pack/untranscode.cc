#include <vector>

#include "base/spirv_header.h"
#include "storage/pack/format.h"
#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

class Stream {
 public:
  explicit Stream(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  bool failed() const { return failed_; }
  std::string_view rest() const { return rest_; }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const unsigned char byte = Take(1)[0];
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  uint32_t Zigzag() {
    const auto value = static_cast<uint32_t>(Varint());
    return value >> 1 ^ (0 - (value & 1));
  }

  std::string_view Take(uint64_t size) {
    failed_ = failed_ || size > rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

class Decoder {
 public:
  Decoder(Stream tokens, Stream ids, std::string& module)
      : tokens_(tokens), ids_(ids), module_(module) {}

  bool Run() {
    for (size_t i = 0; i < kSpirvHeaderWords; ++i) Put(tokens_.Varint());
    while (!tokens_.empty() && Ok()) {
      const uint64_t opcode = tokens_.Varint();
      const uint64_t count = tokens_.Varint() & 0xffff;
      const size_t end = module_.size() + count * sizeof(uint32_t);
      Put(count << 16 | opcode);
      while (module_.size() < end && Ok()) ReadToken();
    }
    return Ok();
  }

 private:
  bool Ok() const {
    return !failed_ && !tokens_.failed() && !ids_.failed() && module_.size() <= kMaxUnpackedBytes;
  }

  void Put(uint32_t word) { module_.append(reinterpret_cast<const char*>(&word), sizeof(word)); }

  uint32_t At(const std::vector<uint32_t>& ids, uint64_t position) {
    failed_ = failed_ || position >= ids.size();
    return failed_ ? 0 : ids[position];
  }

  void Define(uint32_t id) { Put(last_defined_ = defined_.emplace_back(id)); }

  void ReadToken() {
    const uint64_t token = tokens_.Varint();
    const uint64_t value = token >> kTokenBits;
    switch (static_cast<Token>(token & ((1 << kTokenBits) - 1))) {
      case Token::kLiteral:
        return Put(value);
      case Token::kRecent:
        return Put(At(defined_, defined_.size() - 1 - value));
      case Token::kOrdinal:
        return Put(At(defined_, value));
      case Token::kNew:
        return Define(last_defined_ + ids_.Zigzag());
      case Token::kForward:
        return Put(pending_.emplace_back(last_forward_ += ids_.Zigzag()));
      case Token::kPending:
        return Put(At(pending_, pending_.size() - 1 - value));
      case Token::kPendingDefinition:
        Define(At(pending_, pending_.size() - 1 - value));
        if (!failed_) pending_.erase(pending_.end() - 1 - value);
        return;
      case Token::kRaw:
        module_ += tokens_.Take(value * sizeof(uint32_t));
    }
  }

  Stream tokens_;
  Stream ids_;
  std::string& module_;
  std::vector<uint32_t> defined_;
  std::vector<uint32_t> pending_;
  uint32_t last_defined_ = 0;
  uint32_t last_forward_ = 0;
  bool failed_ = false;
};

}  // namespace

bool Untranscode(std::string_view coded, std::string& module) {
  Stream whole(coded);
  const std::string_view tokens = whole.Take(whole.Varint());
  module.clear();
  if (whole.failed()) return false;
  if (!tokens.empty()) return Decoder(Stream(tokens), whole, module).Run();
  module = whole.rest();
  return true;
}

}  // namespace shadercache::pack
