#pragma once

#include "storage/shared/bucket_address.h"
#include "test/support/ports.h"
#include "test/support/programs.h"

namespace shadercache::testing {

/// SHADERCACHE_CLUSTER_SERVERS: the folder of weed and valkey-server.
std::optional<fs::path> ClusterServerPrograms();

/// Real S3 and Valkey servers on loopback. It sets the variables that lead daemons to them, so only
/// one may exist at a time.
///
/// SeaweedFS takes 15 s to start, so tests share one: that of with_s3.sh, or else one for the whole
/// process. Each test has its own prefix in the bucket, and its own proxy to stop or kill.
class ClusterServers {
 public:
  /// Returns when both answer.
  ClusterServers();

  /// With what it held before.
  void StartS3();
  void StartValkey();

  /// What joins a daemon to them.
  Words Flags() const;
  /// This test's part of the bucket, as --s3 takes it.
  static std::string BucketName();
  static BucketAddress Address(const std::string& name = BucketName());
  int valkey_port() const { return first_port_; }

  /// Between the fleet's objects and files of the same names, byte for byte.
  static void CopyBucketTo(const fs::path& folder);
  static void FillBucketFrom(const fs::path& folder);

  static constexpr char kValkeyPassword[] = "open sesame";

 private:
  TempDir folder_;
  const int first_port_ = FreePorts(2);

 public:
  /// Resetting one kills it. `s3` is the proxy.
  std::unique_ptr<Process> s3;
  std::unique_ptr<Process> valkey;
};

}  // namespace shadercache::testing
