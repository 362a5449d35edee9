#include "compiler/source/hlsl/tokens.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "proto/source/bundle.h"

namespace shadercache::source::hlsl {
namespace {

// The value of the character literal that `text` starts with, and its length; or zeros.
std::pair<int, size_t> CharacterAt(std::string_view text) {
  constexpr std::string_view kEscapes = "abfnrtv0";
  constexpr std::string_view kMeanings("\a\b\f\n\r\t\v\0", kEscapes.size());
  if (text.size() < 3 || text[0] != '\'' || text[1] == '\n') return {};
  if (text[1] != '\\') return {text[1], text[2] == '\'' ? 3 : 0};
  if (text.size() < 4 || text[3] != '\'') return {};
  const size_t escape = kEscapes.find(text[2]);
  return {escape == std::string_view::npos ? text[2] : kMeanings[escape], 4};
}

}  // namespace

Tokens::Tokens(std::string_view preprocessed) : files_{kMainName} {
  size_t line = 1;
  for (std::string_view rest = preprocessed; !rest.empty();) {
    size_t length = 1;
    if (rest[0] == '\n') {
      ++line;
    } else if (rest[0] == '#') {
      length = rest.find('\n');
      ReadDirective(rest.substr(0, length), line);
    } else if (rest[0] == '"') {
      // The preprocessor has carried out the escapes.
      length = std::min(rest.find('"', 1), rest.size()) + 1;
      Add(absl::StrReplaceAll(std::string(rest.substr(0, length)), {{"\\", "\\\\"}, {"\n", "\\n"}}),
          line);
    } else if (rest[0] != ' ') {
      length = std::max<size_t>(rest.find_first_of(" \n;()[],"), 1);
      Add(std::string(rest.substr(0, length)), line);
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  PairBrackets();
}

void Tokens::ReadDirective(std::string_view directive, size_t& line) {
  constexpr std::string_view kLine = "#line ";
  const std::string lower = absl::AsciiStrToLower(std::string(directive));
  if (lower.starts_with("#pragma pack_matrix")) Add(lower, line);
  if (!directive.starts_with(kLine)) return;
  std::from_chars(directive.data() + kLine.size(), directive.data() + directive.size(), line);
  // The directive's own line is yet to end.
  --line;
  if (const size_t quote = directive.find('"'); quote != std::string_view::npos)
    files_.emplace_back(directive.substr(quote + 1, directive.size() - quote - 2));
}

void Tokens::Add(std::string text, size_t line) {
  tokens_.push_back({text, std::move(text), files_.size() - 1, line, size()});
}

void Tokens::PairBrackets() {
  std::vector<size_t> open;
  for (size_t i = 0; i < size(); ++i) {
    if (Is(i, {"(", "[", "{"})) open.push_back(i);
    if (!Is(i, {")", "]", "}"}) || open.empty()) continue;
    std::swap(tokens_[i].partner, tokens_[open.back()].partner);
    open.pop_back();
  }
}

bool Tokens::IsIdentifier(size_t i) const {
  const std::string_view text = (*this)[i];
  return !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '_');
}

size_t Tokens::Find(Range range, std::initializer_list<std::string_view> texts) const {
  for (size_t i = range.begin; i < range.end; ++i) {
    if (Is(i, texts)) return i;
  }
  return range.end;
}

size_t Tokens::Until(size_t i, std::initializer_list<std::string_view> texts) const {
  while (i < size() && !Is(i, texts) && Partner(i) >= i) i = Partner(i) + 1;
  return i;
}

std::string Tokens::Text(Range range) const {
  std::string text;
  for (size_t i = range.begin; i < range.end; ++i) text += (*this)[i];
  return text;
}

std::optional<uint32_t> Tokens::Number(Range range) const {
  const std::string text = Text(range);
  char* end = nullptr;
  const uint32_t value = std::strtoul(text.c_str(), &end, 0);
  if (range.end != range.begin + 1 || end == text.c_str() || end[std::strspn(end, "uU")] != '\0')
    return std::nullopt;
  return value;
}

std::string Tokens::Place(size_t i) const {
  return i < size() ? absl::StrCat(files_[tokens_[i].file], ":", tokens_[i].line) : kMainName;
}

void Tokens::Replace(size_t i, std::string text) {
  if (i < size()) tokens_[i].printed = std::move(text);
}

void Tokens::Erase(Range range) {
  for (size_t i = range.begin; i < range.end; ++i) Replace(i, "");
}

void Tokens::Prepend(size_t i, const std::string& text) {
  if (i < size()) tokens_[i].printed.insert(0, text + " ");
}

std::string Tokens::Print() const {
  std::string text;
  const Token* last = nullptr;
  for (const Token& token : tokens_) {
    if (last == nullptr || token.file != last->file || token.line != last->line)
      absl::StrAppend(&text, "\n#line ", token.line, " \"", files_[token.file], "\"\n");
    absl::StrAppend(&text, token.printed, " ");
    last = &token;
  }
  return text + "\n";
}

std::string WithoutCharacterLiterals(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    auto [value, length] = CharacterAt(text);
    if (length > 0) {
      absl::StrAppend(&plain, " ", value, " ");
    } else {
      length = text[0] == '"' ? std::min(text.find_first_of("\"\n", 1), text.size() - 1) + 1 : 1;
      plain += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return plain;
}

}  // namespace shadercache::source::hlsl
