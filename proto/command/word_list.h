#pragma once

#include <optional>
#include <string>

#include "shadercache/v1/commands.pb.h"

// SPIR-V as text for a C compiler: glslc's -mfmt, and glslangValidator's -x and --vn.

namespace shadercache::command {

/// Returns the module that `text` lists, and notes its layout. Empty unless writing the module back
/// would give the same text.
std::optional<std::string> ReadWordList(const std::string& text, v1::WordList& layout);

std::string WriteWordList(std::string_view module, const v1::WordList& layout);

}  // namespace shadercache::command
