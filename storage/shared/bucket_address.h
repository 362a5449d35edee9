#pragma once

#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "storage/shared/aws_credentials.h"

namespace shadercache {

/// Where a folder of an S3 bucket is, and the keys to sign requests with.
struct BucketAddress {
  /// Returns an environment variable, or an empty string if it is not set.
  using Environment = std::function<std::string(const char* name)>;

  /// Reads s3://BUCKET/PREFIX and the usual AWS variables. Keys in the environment win over the
  /// shared credentials file. Returns InvalidArgument with what to set.
  static absl::StatusOr<BucketAddress> Parse(const std::string& name,
                                             const Environment& environment);

  /// s3://BUCKET/PREFIX, for people.
  std::string name;
  /// The bucket's URL, ending in a slash.
  std::string url;
  /// Empty, or ending in a slash.
  std::string prefix;
  std::string region;
  std::string ca_bundle;
  AwsCredentials credentials;
  /// Where `credentials` came from. Both are empty if they came from the environment.
  std::string credentials_file;
  std::string profile;
};

}  // namespace shadercache
