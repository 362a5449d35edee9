#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace shadercache {

struct AwsCredentials {
  std::string access_key;
  std::string secret_key;
  /// Empty unless the keys are temporary.
  std::string session_token;

  friend bool operator==(const AwsCredentials&, const AwsCredentials&) = default;
};

/// Reads one profile of AWS's shared credentials file. Returns NotFound if the file cannot be read,
/// and InvalidArgument if the profile has no usable keys. No message repeats a value.
absl::StatusOr<AwsCredentials> ReadAwsCredentials(const std::string& path,
                                                  const std::string& profile);

}  // namespace shadercache
