#pragma once

#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "proto/identity/digest.h"
#include "server/access/grant.h"

// The TOML file of tokens and client certificates, which docs/operations.md describes.

namespace shadercache {

struct AccessList {
  /// Keyed by the SHA-256 of the token, which is too random to need a salt or a slow hash.
  absl::flat_hash_map<Digest, std::shared_ptr<const Grant>> tokens;
  /// Keyed by common name.
  absl::flat_hash_map<std::string, std::shared_ptr<const Grant>> certificates;
};

/// Returns InvalidArgument with `path` and the line. No message repeats a value, since that could
/// be a token in the wrong place.
absl::StatusOr<AccessList> ParseAccessFile(const std::string& text, const std::string& path);

/// Fails as `ParseAccessFile` does, or with NotFound.
absl::Status CheckAccessFile(const std::string& path);

/// Returns a new token, and appends its hash to the file, which need not exist yet.
absl::StatusOr<std::string> IssueToken(const std::string& path, const Grant& grant);

}  // namespace shadercache
