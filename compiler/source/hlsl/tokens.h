#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shadercache::source::hlsl {

/// The tokens from `begin` up to `end`.
struct Range {
  size_t begin = 0;
  size_t end = 0;
};

/// Preprocessed HLSL. Edits show only in `Print`, so that none disturbs the reading for another.
class Tokens {
 public:
  /// Of what glslang's preprocessor prints, which sets most tokens apart with spaces. A #pragma
  /// pack_matrix becomes one token, and no other directive any.
  explicit Tokens(std::string_view preprocessed);

  size_t size() const { return tokens_.size(); }
  /// Empty outside the text, so that looking around is safe.
  std::string_view operator[](size_t i) const {
    return i < size() ? std::string_view(tokens_[i].text) : std::string_view();
  }
  bool Is(size_t i, std::initializer_list<std::string_view> texts) const {
    return std::ranges::count(texts, (*this)[i]) > 0;
  }
  bool IsIdentifier(size_t i) const;
  /// The first of `texts` in `range`, or the range's end.
  size_t Find(Range range, std::initializer_list<std::string_view> texts) const;
  bool Holds(Range range, std::initializer_list<std::string_view> texts) const {
    return Find(range, texts) < range.end;
  }
  /// The bracket that pairs with the one at `i`. Any other token pairs with itself.
  size_t Partner(size_t i) const { return i < size() ? tokens_[i].partner : i; }
  /// The first of `texts` from `i` on that is in no further brackets, or else the bracket that
  /// closes those around `i`.
  size_t Until(size_t i, std::initializer_list<std::string_view> texts) const;
  /// The texts of a range, with nothing between them.
  std::string Text(Range range) const;
  /// The value of a range that is one integer literal.
  std::optional<uint32_t> Number(Range range) const;
  /// "FILE:LINE".
  std::string Place(size_t i) const;

  /// A token with the edits so far.
  const std::string& Printed(size_t i) const { return tokens_.at(i).printed; }
  void Replace(size_t i, std::string text);
  void Erase(Range range);
  void Prepend(size_t i, const std::string& text);
  /// Text to compile, in which every token keeps its file and line.
  std::string Print() const;

 private:
  struct Token {
    std::string text;
    std::string printed;
    size_t file = 0;
    size_t line = 0;
    size_t partner = 0;
  };

  void ReadDirective(std::string_view directive, size_t& line);
  void Add(std::string text, size_t line);
  void PairBrackets();

  std::vector<Token> tokens_;
  std::vector<std::string> files_;
};

/// glslang's preprocessor prints nothing for a character literal, so this makes each a number.
std::string WithoutCharacterLiterals(std::string_view text);

}  // namespace shadercache::source::hlsl
