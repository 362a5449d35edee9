#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "client/cli/input.h"
#include "proto/identity/options.h"

namespace shadercache::cli {

/// How a file is read and compiled.
struct ShaderSettings {
  Options options;
  SourceSettings source;
};

/// Every way of giving each macro one of its values, less those that are excluded.
struct Permutations {
  /// Empty leaves the macro undefined.
  using Value = std::optional<std::string>;
  /// Gets one permutation's macros as NAME=VALUE.
  using Visit = std::function<absl::Status(const std::vector<std::string>& defines)>;

  /// Goes on until `visit` fails. With no macros there is one permutation.
  absl::Status ForEach(const Visit& visit) const;

  std::map<std::string, std::vector<Value>> values;
  /// A permutation is left out if it matches any of these rules: for every macro that the rule
  /// names, it has one of the listed values.
  std::vector<std::map<std::string, std::vector<Value>>> excluded;
};

struct ManifestEntry {
  /// Files, folders and archives.
  std::vector<std::filesystem::path> paths;
  std::shared_ptr<const ShaderSettings> settings;
  Permutations permutations;
};

/// Reads the text of a manifest, as docs/builds.md describes it. Its options add to `base`, and its
/// paths are from `folder`. Safe on any bytes, and opens no file. Returns InvalidArgument, with the
/// place.
absl::StatusOr<std::vector<ManifestEntry>> ParseManifest(std::string bytes,
                                                         const std::filesystem::path& folder,
                                                         const ShaderSettings& base);

}  // namespace shadercache::cli
