#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <spirv/unified1/spirv.hpp>

namespace shadercache::spirv {

using Id = uint32_t;
using Words = absl::InlinedVector<uint32_t, 4>;

constexpr uint32_t Version(uint32_t major, uint32_t minor) { return major << 16 | minor << 8; }
/// "1.3" for a header's version word.
std::string VersionName(uint32_t version);

/// One instruction. One whose opcode is unknown has all its words in `operands`, so that it passes
/// through unchanged.
struct Instruction {
  spv::Op op = spv::OpNop;
  /// The result's type and id; 0 where the instruction has none.
  Id type = 0;
  Id id = 0;
  Words operands;

  /// 0 past the end, so that reading an invalid module is safe.
  uint32_t operator[](size_t i) const { return i < operands.size() ? operands[i] : 0; }
  std::span<const uint32_t> From(size_t first) const {
    return std::span(operands).subspan(std::min(first, operands.size()));
  }
  /// The literal string that starts at operand `first`.
  std::string StringAt(size_t first) const;
};

/// The operands that hold `text` as a literal string.
Words StringWords(const std::string& text);

struct Block {
  Id label = 0;
  /// All that follows the OpLabel.
  std::vector<Instruction> body;
};

struct Function {
  /// OpFunction, then the parameters.
  std::vector<Instruction> header;
  std::vector<Block> blocks;
  /// OpFunctionEnd, then any debug instructions before the next function.
  std::vector<Instruction> trailer;

  Id id() const { return header.front().id; }
  Id return_type() const { return header.front().type; }
};

/// A SPIR-V module, as close to its words as is convenient to edit.
struct Module {
  uint32_t version = Version(1, 0);
  uint32_t generator = 0;
  Id bound = 1;
  /// All that comes before the first function.
  std::vector<Instruction> globals;
  std::vector<Function> functions;

  /// Adds the next instruction of a binary, to whichever part it belongs to.
  void Append(Instruction instruction);
};

/// Visits the instructions inside blocks. `M` is `Module`, const or not.
template <typename M, typename Visit>
void ForEachInBlocks(M& module, Visit visit) {
  for (auto& function : module.functions) {
    for (auto& block : function.blocks) {
      for (auto& instruction : block.body) visit(instruction);
    }
  }
}

/// The module's bytes, little-endian.
std::string Serialize(const Module& module);

}  // namespace shadercache::spirv
