#include "client/cli/work_list.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "client/cli/file_kind.h"
#include "client/cli/folder_walk.h"
#include "client/source/text_file.h"
#include "proto/command/compilers.h"
#include "storage/platform.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

// The folders that lead to a path from the top, then its name. A drive counts as a folder.
class Route {
 public:
  explicit Route(const fs::path& path) {
    std::error_code no_current_folder;
    const fs::path whole = fs::absolute(path, no_current_folder).lexically_normal();
    if (whole.has_root_name()) parts_.emplace_back(whole.root_name().native().substr(0, 1));
    std::ranges::copy_if(whole.relative_path(), std::back_inserter(parts_),
                         &fs::path::has_filename);
  }

  size_t size() const { return parts_.size(); }
  fs::path name() const { return parts_.empty() ? fs::path() : parts_.back(); }
  size_t SharedWith(const Route& other) const {
    return std::ranges::mismatch(parts_, other.parts_, {}, platform::NameKey, platform::NameKey)
               .in1 -
           parts_.begin();
  }
  /// The path that is left without the first parts.
  fs::path After(size_t count) const {
    if (count >= size()) return ".";
    return std::accumulate(parts_.begin() + count, parts_.end(), fs::path(), std::divides());
  }

 private:
  std::vector<fs::path> parts_;
};

class Lister {
 public:
  Lister(const fs::path& out, const SourceSettings& source, bool to_spirv, WorkList& list)
      : out_(out), source_(source), to_spirv_(to_spirv), list_(list) {}

  void AddFile(const fs::path& file, const fs::path& output) {
    std::error_code absent;
    // A pipe can be read only once, and a .spv keeps its name whatever it holds.
    const bool worth_reading = fs::is_regular_file(file, absent) && file.extension() != ".spv";
    const std::string bytes = worth_reading ? source::ReadFile(file).value_or("") : "";
    Add(file, output, KindOfNamedFile(file, bytes, source_));
  }

  void AddFolder(const fs::path& folder, const fs::path& mirror) {
    const auto add = [&](const fs::directory_entry& entry, const absl::Status& problem) {
      const fs::path output = mirror / entry.path().lexically_relative(folder);
      std::error_code unknown;
      if (!problem.ok()) {
        list_.tasks.push_back({entry.path(), output, problem});
      } else if (const auto kind = entry.is_other(unknown)
                                       ? std::nullopt
                                       : KindOfFoundFile(entry.path(), source_)) {
        Add(entry.path(), output, *kind);
      } else {
        ++list_.ignored_files;
      }
      return absl::OkStatus();
    };
    // The last run's outputs are not this run's inputs.
    WalkFolder(folder, {.skipped = out_}, add).IgnoreError();
  }

 private:
  void Add(const fs::path& file, fs::path output, InputKind kind) {
    if (kind == InputKind::kSource || (kind == InputKind::kContainer && to_spirv_))
      output += ".spv";
    if (kind == InputKind::kCommand) {
      const bool makes_dxil =
          command::CompilerOfProgram(source_.compiler) == command::Compiler::kDxc &&
          std::ranges::count(source_.compiler_arguments, "-spirv") == 0;
      output += makes_dxil ? ".dxil" : ".spv";
    }
    list_.tasks.push_back({file, std::move(output)});
  }

  const fs::path& out_;
  const SourceSettings& source_;
  const bool to_spirv_;
  WorkList& list_;
};

// Where each path goes, relative to the output folder.
std::vector<fs::path> RelativeOutputs(const std::vector<fs::path>& paths) {
  const std::vector<Route> routes(paths.begin(), paths.end());
  size_t shared = std::max<size_t>(routes.front().size(), 1) - 1;
  std::set<fs::path> names;
  for (const Route& route : routes) {
    shared = std::min(shared, route.SharedWith(routes.front()));
    names.insert(platform::NameKey(route.name()));
  }
  std::vector<fs::path> places(routes.size());
  std::ranges::transform(routes, places.begin(), [&](const Route& route) {
    return names.size() == routes.size() ? route.name() : route.After(shared);
  });
  return places;
}

fs::path RelativeToNearestRoot(const std::vector<std::string>& roots, const fs::path& path) {
  const Route route(path);
  std::optional<size_t> depth;
  for (const std::string& each : roots) {
    if (const Route root(each); route.SharedWith(root) == root.size())
      depth = std::max(depth.value_or(0), root.size());
  }
  return depth ? route.After(*depth) : route.name();
}

void RefuseSharedOutputs(WorkList& list) {
  std::map<fs::path, const FileTask*> owners;
  for (FileTask& task : list.tasks) {
    const FileTask* owner = owners.emplace(platform::NameKey(task.output), &task).first->second;
    if (owner != &task)
      task.problem = absl::AlreadyExistsError("it has the same output as " + owner->input.string());
  }
}

// a.frag and a.frag.spv both become a.frag.spv. The SPIR-V is taken, since it needs no flags that
// we might lack, unless it is the last run's output or is out of date.
void PreferSpirvToItsSource(WorkList& list) {
  const auto is_renamed = [](const FileTask& task) {
    return task.input.filename().concat(".spv") == task.output.filename();
  };
  std::map<fs::path, const FileTask*> renamed;
  for (const FileTask& task : list.tasks) {
    if (is_renamed(task)) renamed[platform::NameKey(task.output)] = &task;
  }
  std::set<fs::path> dropped;
  for (FileTask& task : list.tasks) {
    const auto rival = renamed.find(platform::NameKey(task.output));
    if (rival == renamed.end() || rival->second == &task) continue;
    std::error_code absent;
    if (fs::equivalent(task.input, task.output, absent)) {
      dropped.insert(task.input);
      continue;
    }
    task.shadowed = rival->second->input;
    dropped.insert(task.shadowed);
    if (fs::last_write_time(task.shadowed, absent) <= fs::last_write_time(task.input, absent)) {
      list.shadowed.push_back(task.shadowed);
    } else {
      task.problem =
          absl::FailedPreconditionError("it is older than " + task.shadowed.string() +
                                        ", which has the same output; delete or remake it");
    }
  }
  std::erase_if(list.tasks, [&](const FileTask& task) { return dropped.contains(task.input); });
}

}  // namespace

WorkList ListWork(const std::vector<std::string>& paths, const fs::path& out,
                  const SourceSettings& source, bool to_spirv,
                  const std::vector<std::string>& roots) {
  if (paths.size() == 1 && roots.empty() && !IsFolder(paths.front()) && !IsFolder(out) &&
      out.has_filename()) {
    return {{{paths.front(), out}}};
  }
  std::vector<fs::path> distinct;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    if (seen.insert(platform::NameKey(Route(path).After(0))).second) distinct.emplace_back(path);
  }
  std::vector<fs::path> places = RelativeOutputs(distinct);
  if (!roots.empty())
    std::ranges::transform(distinct, places.begin(), std::bind_front(RelativeToNearestRoot, roots));
  WorkList list;
  Lister lister(out, source, to_spirv, list);
  for (size_t i = 0; i < distinct.size(); ++i) {
    if (!IsFolder(distinct[i])) {
      lister.AddFile(distinct[i], out / places[i]);
      continue;
    }
    const bool is_top = places[i] == "." || (distinct.size() == 1 && roots.empty());
    lister.AddFolder(distinct[i], is_top ? out : out / places[i]);
  }
  PreferSpirvToItsSource(list);
  if (!roots.empty()) RefuseSharedOutputs(list);
  if (list.tasks.empty()) {
    list.tasks.push_back(
        {distinct.front(), out, absl::NotFoundError("the folder holds no shader")});
  }
  return list;
}

}  // namespace shadercache::cli
