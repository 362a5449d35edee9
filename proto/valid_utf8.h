#pragma once

#include <string>

namespace shadercache {

/// Replaces bytes that are not UTF-8 with U+FFFD. Protobuf rejects a whole message for one such
/// byte in a string, and names in shaders, paths and tools' output can hold any.
std::string ValidUtf8(const std::string& text);

}  // namespace shadercache
