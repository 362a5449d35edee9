#include "compiler/spirv/module.h"

#include <bit>
#include <cstring>

#include <absl/strings/str_cat.h>

namespace shadercache::spirv {

static_assert(std::endian::native == std::endian::little, "words are copied as they lie in memory");

std::string VersionName(uint32_t version) {
  return absl::StrCat(version >> 16, ".", version >> 8 & 0xff);
}

std::string Instruction::StringAt(size_t first) const {
  const std::span<const uint32_t> words = From(first);
  const auto* text = reinterpret_cast<const char*>(words.data());
  return {text, strnlen(text, words.size_bytes())};
}

Words StringWords(const std::string& text) {
  Words words(text.size() / sizeof(uint32_t) + 1, 0);
  std::memcpy(words.data(), text.c_str(), text.size() + 1);
  return words;
}

void Module::Append(Instruction instruction) {
  if (instruction.op == spv::OpFunction) functions.emplace_back();
  if (functions.empty()) {
    globals.push_back(std::move(instruction));
    return;
  }
  Function& function = functions.back();
  if (instruction.op == spv::OpFunctionEnd || !function.trailer.empty()) {
    function.trailer.push_back(std::move(instruction));
  } else if (instruction.op == spv::OpLabel && instruction.operands.empty()) {
    function.blocks.push_back({.label = instruction.id});
  } else if (function.blocks.empty()) {
    function.header.push_back(std::move(instruction));
  } else {
    function.blocks.back().body.push_back(std::move(instruction));
  }
}

std::string Serialize(const Module& module) {
  std::vector<uint32_t> words = {spv::MagicNumber, module.version, module.generator, module.bound,
                                 0};
  const auto write = [&](std::span<const Instruction> instructions) {
    for (const Instruction& instruction : instructions) {
      const size_t start = words.size();
      words.push_back(instruction.op);
      if (instruction.type != 0) words.push_back(instruction.type);
      if (instruction.id != 0) words.push_back(instruction.id);
      words.insert(words.end(), instruction.operands.begin(), instruction.operands.end());
      words[start] |= (words.size() - start) << spv::WordCountShift;
    }
  };
  write(module.globals);
  for (const Function& function : module.functions) {
    write(function.header);
    for (const Block& block : function.blocks) {
      words.insert(words.end(), {2U << spv::WordCountShift | spv::OpLabel, block.label});
      write(block.body);
    }
    write(function.trailer);
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

}  // namespace shadercache::spirv
