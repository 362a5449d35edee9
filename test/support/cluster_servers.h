#pragma once

#include "storage/shared/bucket_address.h"
#include "test/support/ports.h"
#include "test/support/programs.h"

namespace shadercache::testing {

/// SHADERCACHE_CLUSTER_SERVERS: the folder of weed and valkey-server.
std::optional<fs::path> ClusterServerPrograms();

/// Real S3 and Valkey servers on loopback. It sets the variables that lead daemons to them.
class ClusterServers {
 public:
  /// Returns when both answer.
  ClusterServers();

  /// With what it held before.
  void StartS3();
  void StartValkey();

  /// What joins a daemon to them.
  Words Flags() const;
  static BucketAddress Address(const std::string& name = kBucket);
  int valkey_port() const { return first_port_; }

  /// Between the fleet's objects and files of the same names, byte for byte.
  static void CopyBucketTo(const fs::path& folder);
  static void FillBucketFrom(const fs::path& folder);

  static constexpr char kBucket[] = "s3://shaders/a/b";
  static constexpr char kValkeyPassword[] = "open sesame";

 private:
  TempDir folder_;
  const int first_port_ = FreePorts(9);

 public:
  /// Resetting one kills it.
  std::unique_ptr<Process> s3;
  std::unique_ptr<Process> valkey;
};

}  // namespace shadercache::testing
