#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache::source {

enum class Language { kGlsl, kHlsl };
inline constexpr std::array kLanguageNames = {"glsl", "hlsl"};

/// What messages call a bundle's first file, whose own name must not count in a key.
inline constexpr char kMainName[] = "<source>";

struct File {
  /// For messages. It differs from every other file's, and holds no quote or control character.
  std::string name;
  std::string text;
  /// The file that each #include leads to, by its operand with the quotes or angle brackets.
  std::map<std::string, size_t> includes;
  /// For #pragma once: an earlier file that is the same one on disk, reached through a link.
  std::optional<size_t> same_as;

  friend bool operator==(const File&, const File&) = default;
};

/// A shader's source with all that it includes, so that compiling it opens no file.
struct Bundle {
  Language language = Language::kGlsl;
  /// A bit of stages.h, or 0 if a #pragma shader_stage gives it.
  uint32_t stage = 0;
  /// The shader's own comes first.
  std::vector<File> files;
  /// Without a `stage`: the one for when no such #pragma is reached, or 0.
  uint32_t default_stage = 0;

  friend bool operator==(const Bundle&, const Bundle&) = default;
};

/// The input that a daemon takes, as docs/formats.md gives it.
std::string Encode(const Bundle& bundle);
/// Safe on any bytes. Returns InvalidArgument, or Unimplemented for a later version.
absl::StatusOr<Bundle> Decode(std::string_view bytes);

bool FitsInName(char c);

}  // namespace shadercache::source
