#pragma once

#include <memory_resource>
#include <string_view>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_set.h>

namespace shadercache {

/// The project and the name under which a shader was asked for.
struct Label {
  const std::string* project;
  /// A zero follows it.
  std::string_view name;
  /// The short key of what it was last served, and when.
  mutable uint64_t last_key = 0;
  mutable uint32_t last_time = 0;
};

/// Holds each label once. A label never moves, and lasts as long as the table.
class LabelTable {
 public:
  const Label& Intern(const std::string& project, std::string_view name);
  /// Null if no label has it.
  const std::string* FindProject(const std::string& project) const;
  size_t size() const { return labels_.size(); }

 private:
  // Hashes and compares what the pointers lead to.
  struct ByContent {
    size_t operator()(const Label* label) const {
      return absl::HashOf(label->project, label->name);
    }
    bool operator()(const Label* one, const Label* other) const {
      return one->project == other->project && one->name == other->name;
    }
  };

  std::pmr::monotonic_buffer_resource memory_;
  absl::node_hash_set<std::string> projects_;
  absl::flat_hash_set<const Label*, ByContent, ByContent> labels_;
};

}  // namespace shadercache
