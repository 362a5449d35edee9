#include "proto/command/word_list.h"

#include <charconv>
#include <cstring>

#include <absl/strings/str_cat.h>

namespace shadercache::command {
namespace {

constexpr char kMagicWord[] = "0x07230203";
constexpr size_t kWordLetters = sizeof(kMagicWord) - 1;

}  // namespace

std::optional<std::string> ReadWordList(const std::string& text, v1::WordList& layout) {
  size_t at = text.find(kMagicWord);
  layout.set_head(text.substr(0, at));
  std::string module;
  while (at != std::string::npos && at + kWordLetters <= text.size()) {
    uint32_t word = 0;
    std::from_chars(&text[at + 2], &text[at + kWordLetters], word, 16);
    module.append(reinterpret_cast<const char*>(&word), sizeof(word));
    const size_t end = at + kWordLetters;
    at = text.find("0x", end);
    if (at == std::string::npos) {
      layout.set_tail(text.substr(end));
    } else if (at > end + 1 && layout.words_per_line() == 0) {
      layout.set_words_per_line(module.size() / sizeof(word));
      layout.set_line_break(text.substr(end + 1, at - end - 1));
    }
  }
  if (module.empty() || WriteWordList(module, layout) != text) return std::nullopt;
  return module;
}

std::string WriteWordList(std::string_view module, const v1::WordList& layout) {
  std::string text = layout.head();
  for (size_t i = 0; i < module.size() / sizeof(uint32_t); ++i) {
    uint32_t word = 0;
    std::memcpy(&word, &module[i * sizeof(word)], sizeof(word));
    if (i > 0) text += ',';
    if (i > 0 && layout.words_per_line() > 0 && i % layout.words_per_line() == 0)
      text += layout.line_break();
    absl::StrAppend(&text, "0x", absl::Hex(word, absl::kZeroPad8));
  }
  return text + layout.tail();
}

}  // namespace shadercache::command
