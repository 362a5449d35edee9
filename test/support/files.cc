#include "test/support/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace shadercache::testing {
namespace {

std::optional<fs::path> FolderIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::optional(fs::canonical(value)) : std::nullopt;
}

}  // namespace

TempDir::TempDir() {
  // Under Wine the daemon must find it by the same name.
  const char* const base = std::getenv("TMPDIR");
  std::random_device random;
  do {
    path_ = fs::path(base == nullptr ? "/tmp" : base) /
            ("shadercache-test-" + std::to_string(random() % 1'000'000));
  } while (!fs::create_directory(path_));
  fs::permissions(path_, fs::perms::owner_all);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ReadFile(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

std::string WriteFile(const fs::path& path, const std::string& bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path.string();
}

std::vector<fs::path> ModulesIn(const fs::path& folder) {
  std::vector<fs::path> modules;
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    if (path.extension() == ".spv") modules.push_back(path);
  }
  std::ranges::sort(modules);
  return modules;
}

std::string CasePath(const std::string& name, const std::string& module) {
  return SOURCE_DIR "/test/cases/" + name + "/" + module + ".spv";
}

std::string ExamplePath(const std::string& name) { return BUILD_DIR "/examples/" + name + ".spv"; }

std::optional<fs::path> Corpus() {
  const std::optional<fs::path> folder = FolderIn("SHADERCACHE_CORPUS");
  return folder && fs::exists(*folder / "corpus") ? *folder / "corpus" : folder;
}

std::optional<fs::path> DxcOutput() { return FolderIn("SHADERCACHE_DXC"); }

std::optional<fs::path> GameSizeModules() { return FolderIn("SHADERCACHE_GAME_SIZE"); }

std::optional<fs::path> NewerTools() { return FolderIn("SHADERCACHE_NEWER_TOOLS"); }

std::string WrapNewerTools(const fs::path& folder, const std::string& program,
                           const std::string& prelude) {
  for (const std::string name : {"spirv-opt", "spirv-val"}) {
    const std::string script = "#!/bin/bash\n" + (name == program ? prelude : "") + "\nexec '" +
                               (NewerTools().value() / name).string() + "' \"$@\"\n";
    fs::permissions(WriteFile(folder / name, script), fs::perms::owner_all);
  }
  return folder.string();
}

}  // namespace shadercache::testing
