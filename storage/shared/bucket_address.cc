#include "storage/shared/bucket_address.h"

#include <regex>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "base/user_directories.h"

namespace shadercache {
namespace {

absl::Status FindCredentials(const BucketAddress::Environment& environment,
                             BucketAddress& address) {
  const std::string remedy = "it needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  AwsCredentials& keys = address.credentials;
  keys = {environment("AWS_ACCESS_KEY_ID"), environment("AWS_SECRET_ACCESS_KEY"),
          environment("AWS_SESSION_TOKEN")};
  if (keys.access_key.empty() != keys.secret_key.empty())
    return absl::InvalidArgumentError(remedy + ", and only one is set");
  if (!keys.access_key.empty()) return absl::OkStatus();

  const auto value_or = [&](const char* variable, const std::string& fallback) {
    const std::string value = environment(variable);
    return value.empty() ? fallback : value;
  };
  std::string& path = address.credentials_file;
  path = value_or("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  if (path.starts_with("~/")) path.replace(0, 1, value_or("HOME", HomeDirectory()));
  address.profile = value_or("AWS_PROFILE", "default");
  const absl::StatusOr<AwsCredentials> read = ReadAwsCredentials(path, address.profile);
  if (!read.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(remedy, ", or a credentials file: ", read.status().message()));
  }
  keys = *read;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<BucketAddress> BucketAddress::Parse(const std::string& name,
                                                   const Environment& environment) {
  // None of these characters needs escaping in a URL, and no part is a dot or two.
  const std::regex form(R"(s3://([a-z0-9][a-z0-9.-]{2,62})((?:/[\w-][\w.-]*)*)/?)");
  std::smatch parts;
  if (name.size() > 512 || !std::regex_match(name, parts, form)) {
    return absl::InvalidArgumentError(
        name + " is not s3://BUCKET or s3://BUCKET/PREFIX, of letters, digits, '.', '_' and '-'");
  }
  const auto first_set = [&](std::initializer_list<const char*> variables) {
    for (const char* variable : variables) {
      if (std::string value = environment(variable); !value.empty()) return value;
    }
    return std::string();
  };
  const std::string bucket = parts[1];
  BucketAddress address{.name = absl::StrCat("s3://", bucket, parts.str(2)),
                        .prefix = (parts.str(2) + "/").substr(1),
                        .region = first_set({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                        .ca_bundle = environment("AWS_CA_BUNDLE")};
  RETURN_IF_ERROR(FindCredentials(environment, address));
  if (address.region.empty()) address.region = "us-east-1";
  if (!std::regex_match(address.region, std::regex("[a-z0-9-]{1,64}")))
    return absl::InvalidArgumentError("AWS_REGION is not a region such as eu-west-1");

  const std::string endpoint = first_set({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  const std::string amazon = absl::StrCat("s3.", address.region, ".amazonaws.com",
                                          address.region.starts_with("cn-") ? ".cn/" : "/");
  if (endpoint.empty()) {
    // Amazon's certificate does not cover a host name with a bucket's dots in it.
    address.url = bucket.find('.') == std::string::npos
                      ? absl::StrCat("https://", bucket, ".", amazon)
                      : absl::StrCat("https://", amazon, bucket, "/");
  } else if (endpoint.starts_with("http://") || endpoint.starts_with("https://")) {
    address.url = absl::StrCat(endpoint, endpoint.ends_with('/') ? "" : "/", bucket, "/");
  } else {
    return absl::InvalidArgumentError("AWS_ENDPOINT_URL must start with http:// or https://");
  }
  return address;
}

}  // namespace shadercache
