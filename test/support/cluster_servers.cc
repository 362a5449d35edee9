#include "test/support/cluster_servers.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include <absl/strings/str_cat.h>

#include "storage/shared/bucket.h"

namespace shadercache::testing {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string bucket_name;

// A SeaweedFS for all the tests of this process.
struct OwnS3 {
  OwnS3() {
    Await("SeaweedFS to listen", [&] {
      if (!server.running()) throw std::runtime_error("SeaweedFS has ended: " + server.err());
      return fs::exists(folder / "s3.socket");
    });
  }

  TempDir folder;
  int port = FreePorts(8);
  Process server{{SOURCE_DIR "/deploy/s3_server.sh", folder.path(), std::to_string(port)}};
};

std::string S3Port() {
  if (std::string shared = Variable("SHADERCACHE_TEST_S3_PORT"); !shared.empty()) return shared;
  static const OwnS3 own;
  return std::to_string(own.port);
}

// Not through `Bucket`, which adds and removes a digest.
void Transfer(const char* direction, const fs::path& file, const std::string& object) {
  const BucketAddress address = ClusterServers::Address();
  const Exit exit =
      Execute({"curl", "-fsS", "--create-dirs", "--aws-sigv4", "aws:amz:" + address.region + ":s3",
               "--user", address.credentials.access_key + ":" + address.credentials.secret_key,
               "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", direction, file,
               address.url + address.prefix + object});
  if (exit.status != 0) throw std::runtime_error(object + ": " + exit.err);
}

}  // namespace

std::optional<fs::path> ClusterServerPrograms() {
  const std::string folder = Variable("SHADERCACHE_CLUSTER_SERVERS");
  return folder.empty() ? std::nullopt : std::optional(fs::path(folder));
}

ClusterServers::ClusterServers() {
  const std::pair<const char*, std::string> variables[] = {
      {"PATH", Variable("PATH") + ":" + ClusterServerPrograms()->string()},
      {"AWS_ENDPOINT_URL_S3", "http://127.0.0.1:" + std::to_string(first_port_ + 1)},
      {"AWS_ACCESS_KEY_ID", "tester"},
      {"AWS_SECRET_ACCESS_KEY", "tester-secret"},
      {"AWS_SESSION_TOKEN", ""},
      {"SHADERCACHE_VALKEY_PASSWORD", kValkeyPassword},
      {"no_proxy", "127.0.0.1"}};
  for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
  bucket_name = absl::StrCat("s3://shaders/", absl::Hex(std::random_device()()), "/", getpid());
  StartValkey();
  StartS3();
}

void ClusterServers::StartS3() {
  s3 = std::make_unique<Process>(
      Words{BUILD_DIR "/bin/tcp-proxy", std::to_string(first_port_ + 1), S3Port()});
  Await("the proxy", [&] { return !s3->out().empty() || !s3->running(); });
  Bucket bucket(Address());
  Await("S3", [&] {
    if (!s3->running()) throw std::runtime_error("the proxy has ended: " + s3->err());
    // It may take one write at once, and then no more until it is 15 s old.
    return std::ranges::all_of(std::array{"1", "2", "3"},
                               [&](const char* name) { return bucket.Put(name, "").ok(); });
  });
}

void ClusterServers::StartValkey() {
  valkey = std::make_unique<Process>(Words{"valkey-server", "--bind", "127.0.0.1", "--port",
                                           std::to_string(valkey_port()), "--save", "", "--dir",
                                           folder_.path(), "--requirepass", kValkeyPassword});
  Await("Valkey", [&] { return valkey->out().find("Ready to accept") != std::string::npos; });
}

Words ClusterServers::Flags() const {
  return {"--s3", BucketName(), "--valkey", "127.0.0.1:" + std::to_string(valkey_port())};
}

void ClusterServers::CopyBucketTo(const fs::path& folder) {
  const std::vector<std::string> names = Bucket(Address()).List("v1/", "").value();
  for (const std::string& name : names) Transfer("--output", folder / "v1" / name, "v1/" + name);
}

void ClusterServers::FillBucketFrom(const fs::path& folder) {
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    if (file.is_regular_file())
      Transfer("--upload-file", file.path(), file.path().lexically_relative(folder));
  }
}

std::string ClusterServers::BucketName() { return bucket_name; }

BucketAddress ClusterServers::Address(const std::string& name) {
  return BucketAddress::Parse(name, Variable).value();
}

}  // namespace shadercache::testing
