#include "client/cli/work_list.h"

#include <algorithm>
#include <fstream>
#include <set>

#include <absl/strings/match.h>

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

bool IsFolder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

// Absolute, with no dots and no slash at the end.
fs::path Plain(const fs::path& path) {
  std::error_code no_current_folder;
  return (fs::absolute(path, no_current_folder) / "").lexically_normal().parent_path();
}

bool IsShader(const fs::directory_entry& file) {
  std::error_code error;
  if (file.is_other(error)) return false;
  if (absl::EqualsIgnoreCase(file.path().extension().string(), ".spv")) {
    // macOS leaves one of these beside each file on a foreign disk.
    return !file.path().filename().string().starts_with("._");
  }
  std::string magic(4, '\0');
  std::ifstream(file.path(), std::ios::binary).read(magic.data(), 4);
  return magic == "\x03\x02\x23\x07" || magic == "\x07\x23\x02\x03";
}

class Lister {
 public:
  Lister(const fs::path& out, WorkList& list) : out_(out), list_(list) {}

  void AddFolder(const fs::path& folder, const fs::path& mirror) {
    std::error_code error;
    // A link may lead back to a folder above it.
    const fs::path real = fs::canonical(folder, error);
    if (!open_folders_.insert(real).second) return;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
         at.increment(error)) {
      entries.push_back(*at);
    }
    if (error)
      list_.jobs.push_back(
          {folder, mirror, absl::NotFoundError("cannot list it: " + error.message())});
    std::sort(entries.begin(), entries.end());
    for (const fs::directory_entry& entry : entries) {
      const fs::path output = mirror / entry.path().filename();
      if (entry.is_directory(error)) {
        // The last run's outputs are not this run's inputs.
        if (!fs::equivalent(entry.path(), out_, error)) AddFolder(entry.path(), output);
      } else if (IsShader(entry)) {
        list_.jobs.push_back({entry.path(), output});
      } else {
        ++list_.passed_over;
      }
    }
    open_folders_.erase(real);
  }

 private:
  const fs::path& out_;
  WorkList& list_;
  std::set<fs::path> open_folders_;
};

// Where each path goes, relative to the output folder.
std::vector<fs::path> Places(const std::vector<fs::path>& paths) {
  std::vector<fs::path> places;
  fs::path common = Plain(paths.front()).parent_path();
  for (const fs::path& path : paths) {
    places.push_back(Plain(path).filename());
    while (*Plain(path).lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  if (std::set(places.begin(), places.end()).size() == places.size()) return places;
  for (size_t i = 0; i < paths.size(); ++i) places[i] = Plain(paths[i]).lexically_relative(common);
  return places;
}

}  // namespace

WorkList ListWork(const std::vector<std::string>& paths, const fs::path& out) {
  if (paths.size() == 1 && !IsFolder(paths.front()) && !IsFolder(out) && out.has_filename()) {
    return {{{paths.front(), out}}};
  }
  std::vector<fs::path> distinct;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    if (seen.insert(Plain(path)).second) distinct.emplace_back(path);
  }
  const std::vector<fs::path> places = Places(distinct);
  WorkList list;
  Lister lister(out, list);
  for (size_t i = 0; i < distinct.size(); ++i) {
    if (!IsFolder(distinct[i])) {
      list.jobs.push_back({distinct[i], out / places[i]});
      continue;
    }
    lister.AddFolder(distinct[i], distinct.size() == 1 ? out : out / places[i]);
  }
  if (list.jobs.empty()) {
    list.jobs.push_back(
        {distinct.front(), out, absl::NotFoundError("the folder holds no SPIR-V file")});
  }
  return list;
}

}  // namespace shadercache::cli
