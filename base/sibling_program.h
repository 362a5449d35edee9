#pragma once

#include <filesystem>
#include <string>

namespace shadercache {

/// A program in the same folder as this process's own.
inline std::filesystem::path SiblingProgram(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace shadercache
