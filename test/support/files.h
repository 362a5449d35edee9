#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shadercache::testing {

namespace fs = std::filesystem;

/// A new folder that goes when this does.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  std::string operator/(const std::string& name) const { return path_ / name; }
  std::string path() const { return path_; }

 private:
  fs::path path_;
};

/// Throws if it cannot be read.
std::string ReadFile(const fs::path& path);
/// Makes the folders that it needs, and returns the path.
std::string WriteFile(const fs::path& path, const std::string& bytes);
/// All the .spv files below a folder, in order.
std::vector<fs::path> ModulesIn(const fs::path& folder);

/// A module of test/cases.
std::string CasePath(const std::string& name, const std::string& module = "original");
/// A module of the built examples: "blur.frag", say.
std::string ExamplePath(const std::string& name);

/// SHADERCACHE_CORPUS: a folder of other people's shaders, with their box-blur case beside it.
std::optional<fs::path> Corpus();
/// SHADERCACHE_NEWER_TOOLS: the folder of the current spirv-opt, spirv-val and grpcurl.
std::optional<fs::path> NewerTools();

}  // namespace shadercache::testing
