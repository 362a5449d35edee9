#define SPV_ENABLE_UTILITY_CODE

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <vector>

#include "base/spirv_header.h"
#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

enum class Operand { kId, kLiteral, kText };

// Guesses the kind of word `i` after the type and the result. A wrong guess costs only size.
Operand Guess(spv::Op op, size_t i) {
  const auto ids_then = [&](size_t ids, Operand rest) { return i < ids ? Operand::kId : rest; };
  const auto literal_at = [&](size_t position) {
    return i == position ? Operand::kLiteral : Operand::kId;
  };
  // clang-format off
  switch (op) {
    case spv::OpExtension: case spv::OpExtInstImport: case spv::OpString: case spv::OpSourceExtension:
    case spv::OpModuleProcessed: case spv::OpSourceContinued: case spv::OpConstant: case spv::OpSpecConstant:
      return Operand::kText;
    case spv::OpSource: return i < 3 ? Operand::kLiteral : Operand::kText;
    case spv::OpName: return ids_then(1, Operand::kText);
    case spv::OpMemberName: case spv::OpDecorateString: case spv::OpMemberDecorateString:
      return i == 1 ? Operand::kLiteral : ids_then(1, Operand::kText);
    case spv::OpCapability: case spv::OpMemoryModel: case spv::OpTypeInt: case spv::OpTypeFloat:
      return Operand::kLiteral;
    case spv::OpDecorate: case spv::OpMemberDecorate: case spv::OpExecutionMode: case spv::OpLine:
    case spv::OpTypeVector: case spv::OpTypeMatrix: case spv::OpTypeImage: case spv::OpLoad:
    case spv::OpCompositeExtract: case spv::OpSelectionMerge: case spv::OpArrayLength:
      return ids_then(1, Operand::kLiteral);
    case spv::OpStore: case spv::OpCompositeInsert: case spv::OpVectorShuffle: case spv::OpLoopMerge:
      return ids_then(2, Operand::kLiteral);
    case spv::OpEntryPoint: case spv::OpTypePointer: case spv::OpVariable: case spv::OpFunction:
    case spv::OpSpecConstantOp:
      return literal_at(0);
    case spv::OpExtInst: return literal_at(1);
    case spv::OpImageSampleImplicitLod: case spv::OpImageSampleExplicitLod: case spv::OpImageFetch:
    case spv::OpImageRead:
      return literal_at(2);
    case spv::OpImageSampleDrefImplicitLod: case spv::OpImageSampleDrefExplicitLod: case spv::OpImageGather:
    case spv::OpImageWrite:
      return literal_at(3);
    case spv::OpSwitch: return i >= 2 && i % 2 == 0 ? Operand::kLiteral : Operand::kId;
    default: return Operand::kId;
  }
  // clang-format on
}

void PutVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

class Encoder {
 public:
  // Empty unless the words are whole instructions.
  std::string Encode(std::span<const uint32_t> words) {
    bound_ = words[3];
    for (const uint32_t word : words.first(kSpirvHeaderWords)) PutVarint(word, tokens_);
    for (words = words.subspan(kSpirvHeaderWords); !words.empty();) {
      const size_t count = words[0] >> spv::WordCountShift;
      if (count == 0 || count > words.size()) return "";
      EncodeInstruction(static_cast<spv::Op>(words[0] & spv::OpCodeMask),
                        words.subspan(1, count - 1));
      words = words.subspan(count);
    }
    std::string coded;
    PutVarint(tokens_.size(), coded);
    return coded + tokens_ + ids_;
  }

 private:
  void Put(Token token, uint64_t value = 0) {
    PutVarint(value << kTokenBits | static_cast<uint32_t>(token), tokens_);
  }

  void PutDistance(uint32_t id, uint32_t& last) {
    const uint32_t distance = id - std::exchange(last, id);
    PutVarint(distance << 1 ^ (0 - (distance >> 31)), ids_);
  }

  // Returns the id's distance from the end of the list, or `kMaxPendingSearched` if not found.
  size_t FindPending(uint32_t id) const {
    const auto end = pending_.rbegin() + std::min(pending_.size(), kMaxPendingSearched);
    const auto found = std::find(pending_.rbegin(), end, id);
    return found == end ? kMaxPendingSearched : found - pending_.rbegin();
  }

  void Define(uint32_t id) {
    if (const size_t back = FindPending(id); back < kMaxPendingSearched) {
      Put(Token::kPendingDefinition, back);
      pending_.erase(pending_.end() - 1 - back);
      last_defined_ = id;
    } else {
      Put(Token::kNew);
      PutDistance(id, last_defined_);
    }
    ordinals_[id] = definitions_++;
  }

  void Use(uint32_t id) {
    if (const auto found = ordinals_.find(id); found != ordinals_.end()) {
      // Types and constants keep one number throughout the code, which repeats better.
      const bool is_global = found->second < globals_;
      return is_global ? Put(Token::kOrdinal, found->second)
                       : Put(Token::kRecent, definitions_ - 1 - found->second);
    }
    if (id >= bound_) return Put(Token::kLiteral, id);
    if (const size_t back = FindPending(id); back < kMaxPendingSearched)
      return Put(Token::kPending, back);
    Put(Token::kForward);
    PutDistance(pending_.emplace_back(id), last_forward_);
  }

  void EncodeInstruction(spv::Op op, std::span<const uint32_t> words) {
    PutVarint(op, tokens_);
    PutVarint(words.size() + 1, tokens_);
    if (op == spv::OpFunction && globals_ == 0) globals_ = definitions_;
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(op, &has_result, &has_type);
    size_t at = 0;
    if (has_type && at < words.size()) {
      const auto type = ordinals_.find(words[at++]);
      type != ordinals_.end() ? Put(Token::kOrdinal, type->second) : Use(words[0]);
    }
    if (has_result && at < words.size()) Define(words[at++]);
    for (const size_t first = at; at < words.size(); ++at) {
      const Operand operand = Guess(op, at - first);
      if (operand == Operand::kText) {
        Put(Token::kRaw, words.size() - at);
        tokens_.append(reinterpret_cast<const char*>(&words[at]), words.subspan(at).size_bytes());
        return;
      }
      operand == Operand::kId ? Use(words[at]) : Put(Token::kLiteral, words[at]);
    }
  }

  std::string tokens_;
  std::string ids_;
  absl::flat_hash_map<uint32_t, uint32_t> ordinals_;
  std::vector<uint32_t> pending_;
  uint32_t bound_ = 0;
  uint32_t definitions_ = 0;
  // How many definitions came before the first function; 0 until then.
  uint32_t globals_ = 0;
  uint32_t last_defined_ = 0;
  uint32_t last_forward_ = 0;
};

}  // namespace

std::string Transcode(std::string_view module) {
  std::string coded;
  if (module.size() % sizeof(uint32_t) == 0 &&
      module.size() >= kSpirvHeaderWords * sizeof(uint32_t)) {
    std::vector<uint32_t> words(module.size() / sizeof(uint32_t));
    std::memcpy(words.data(), module.data(), module.size());
    if (words[0] == spv::MagicNumber) coded = Encoder().Encode(words);
  }
  return coded.empty() ? std::string(1, '\0').append(module) : coded;
}

}  // namespace shadercache::pack
