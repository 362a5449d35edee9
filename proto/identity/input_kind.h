#pragma once

#include <string_view>

namespace shadercache {

/// Each kind goes through other tools, and so has keys of its own.
enum class InputKind { kSpirv, kContainer, kSource, kCommand };

inline constexpr std::string_view kContainerMagic = "DXBC";
inline constexpr std::string_view kSourceMagic = "shadercache source ";
inline constexpr std::string_view kCommandMagic = "shadercache command ";

/// What is none of the others counts as SPIR-V, whose reader says what else it looks like.
constexpr InputKind KindOf(std::string_view input) {
  if (input.starts_with(kContainerMagic)) return InputKind::kContainer;
  if (input.starts_with(kCommandMagic)) return InputKind::kCommand;
  return input.starts_with(kSourceMagic) ? InputKind::kSource : InputKind::kSpirv;
}

}  // namespace shadercache
