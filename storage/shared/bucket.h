#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "storage/shared/bucket_address.h"
#include "storage/shared/object_store.h"

namespace shadercache {

/// Objects in a folder of an S3 bucket. Each is stored with a digest of its name and bytes, which
/// every read checks. A call retries transient failures for a few seconds. Keys that come from a
/// credentials file are read again for each request, so they can be rotated.
class Bucket final : public ObjectStore {
 public:
  explicit Bucket(BucketAddress address);
  ~Bucket() override;

  absl::StatusOr<std::string> Get(const std::string& name) override;
  absl::Status Put(const std::string& name, std::string_view bytes) override;
  absl::Status PutIfAbsent(const std::string& name, std::string_view bytes) override;
  absl::Status Delete(const std::string& name) override;
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder,
                                                const std::string& after) override;
  void Stop() override { stopping_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Request;
  class Transfer;

  absl::StatusOr<std::string> Send(const Request& request);
  // Returns the last usable keys if the file is being rewritten, or has gone.
  AwsCredentials CurrentCredentials();

  const BucketAddress address_;
  std::atomic<bool> stopping_ = false;
  std::atomic<Clock::time_point> answered_at_ = Clock::time_point();
  Mutex mutex_;
  AwsCredentials credentials_ ABSL_GUARDED_BY(mutex_) = address_.credentials;
  // Each one keeps a connection open.
  std::vector<std::unique_ptr<Transfer>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
