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

  std::string operator/(const std::string& name) const { return (path_ / name).generic_string(); }
  std::string path() const { return path_.generic_string(); }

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

/// Another shader, for far less than it costs to compile one.
inline std::string WithGenerator(std::string module, uint32_t id) {
  return module.replace(8, sizeof(id), reinterpret_cast<const char*>(&id), sizeof(id));
}

/// SHADERCACHE_CORPUS: a folder of other people's shaders, with their box-blur case beside it.
std::optional<fs::path> Corpus();
/// SHADERCACHE_DXC: a folder of DXC's unlegalized output.
std::optional<fs::path> DxcOutput();
/// SHADERCACHE_GAME_SIZE: a folder of large unoptimised modules.
std::optional<fs::path> GameSizeModules();
/// SHADERCACHE_NEWER_TOOLS: the folder of the current spirv-opt, spirv-val and grpcurl.
std::optional<fs::path> NewerTools();
/// Makes a toolchain of those in `folder`, whose `program` first runs the Bash lines `prelude`.
std::string WrapNewerTools(const fs::path& folder, const std::string& program,
                           const std::string& prelude);

}  // namespace shadercache::testing
