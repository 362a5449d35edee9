#pragma once

#include <array>
#include <bitset>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace shadercache {

enum class Role { kRead, kCompile, kPublish, kAdmin };
inline constexpr std::array kRoleNames = {"read", "compile", "publish", "admin"};

/// What the holder of one token or certificate may do. Each refusal is PermissionDenied.
struct Grant {
  /// Admin includes every role, and compile includes read.
  bool Has(Role role) const;
  bool Covers(const std::string& project) const;

  absl::Status Require(Role role) const;
  absl::Status RequireProject(const std::string& project) const;
  /// Guards a call that shows or changes the data of every project.
  absl::Status RequireAllProjects() const;
  /// Like `RequireProject`, but first sets an empty `project` to this grant's first project.
  absl::Status Claim(std::string& project) const;

  std::string name;
  /// Indexed by `Role`, without the roles that these include.
  std::bitset<kRoleNames.size()> roles;
  /// Empty means every project.
  std::vector<std::string> projects;
};

}  // namespace shadercache
