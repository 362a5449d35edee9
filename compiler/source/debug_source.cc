#include "compiler/source/debug_source.h"

#include <algorithm>

namespace shadercache::source {
namespace {

// An instruction has at most 65,535 words.
constexpr size_t kMaxPieceBytes = 260'000;

// Each piece must be UTF-8 by itself.
std::string TakePiece(std::string_view& text) {
  size_t size = std::min(text.size(), kMaxPieceBytes);
  for (int back = 0; back < 3 && size < text.size() && (text[size] & 0xc0) == 0x80; ++back) --size;
  const std::string_view piece = text.substr(0, size);
  text.remove_prefix(size);
  return std::string(piece);
}

bool IsSourceText(const spirv::Instruction& each) {
  return each.op == spv::OpSource || each.op == spv::OpSourceContinued;
}

}  // namespace

void EmbedSource(const Bundle& bundle, spirv::Module& module) {
  const auto first = std::ranges::find_if(module.globals, IsSourceText);
  if (first == module.globals.end()) return;
  std::vector<spirv::Instruction> texts;
  for (const spirv::Instruction& name : module.globals) {
    if (name.op != spv::OpString) continue;
    const auto file = std::ranges::find(bundle.files, name.StringAt(0), &File::name);
    if (file == bundle.files.end()) continue;
    spirv::Instruction next{spv::OpSource, 0, 0, {(*first)[0], (*first)[1], name.id}};
    for (std::string_view rest = file->text; !rest.empty(); next = {spv::OpSourceContinued}) {
      const spirv::Words words = spirv::StringWords(TakePiece(rest));
      next.operands.insert(next.operands.end(), words.begin(), words.end());
      texts.push_back(next);
    }
  }
  const auto at = first - module.globals.begin();
  std::erase_if(module.globals, IsSourceText);
  module.globals.insert(module.globals.begin() + at, texts.begin(), texts.end());
}

}  // namespace shadercache::source
