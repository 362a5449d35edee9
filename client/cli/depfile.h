#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace shadercache::cli {

/// glslc's -MD, -MF, -MT and -MP.
struct DepfileSettings {
  /// The depfile that names `output`. Returns nothing if none is asked for.
  std::optional<std::string> PathFor(const std::string& output) const;

  bool wanted = false;
  std::string file;
  std::string target;
  bool has_phony_targets = false;
};

/// Collects what each output was made from, as rules that Make and Ninja read. Thread-safe.
class Depfiles {
 public:
  explicit Depfiles(DepfileSettings settings) : settings_(std::move(settings)) {}

  /// The first of `inputs` is the shader, and the rest are what it includes.
  void Add(const std::string& output, const std::vector<std::string>& inputs);
  /// Writes the rules into the named file, or else beside each output.
  absl::Status Write() const;

 private:
  const DepfileSettings settings_;
  mutable std::mutex mutex_;
  std::map<std::string, std::set<std::string>> inputs_;
  std::set<std::string> includes_;
};

}  // namespace shadercache::cli
