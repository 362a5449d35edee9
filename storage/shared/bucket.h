#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/shared/bucket_address.h"
#include "storage/shared/object_store.h"

namespace shadercache {

/// Objects in a folder of an S3 bucket. Each is stored with a digest of its name and bytes, which
/// every read checks. Names must need no escaping in a URL. Thread-safe.
///
/// A call retries what may pass, for a few seconds. Failures are NotFound for what is absent,
/// DataLoss for damage, and otherwise Unavailable.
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

  const BucketAddress address_;
  std::atomic<bool> stopping_ = false;
  std::atomic<Clock::time_point> answered_at_ = Clock::time_point();
  std::mutex mutex_;
  // Each keeps a connection open.
  std::vector<std::unique_ptr<Transfer>> idle_;
};

}  // namespace shadercache
