#pragma once

#include <set>

#include "base/mutex.h"
#include "server/pipelines/pipeline_farm.h"

namespace shadercache::testing {

/// Stands in for the builders of any target. A pipeline's JSON is a text, whose first word says
/// what the driver does with it: "invalid", "crash", "hang", or "poison", which crashes it at its
/// next step. It builds any other. A cache holds the texts, each on a line. Thread-safe.
class FakeDriver {
 public:
  /// It must outlive the farm.
  PipelineFarm::Options FarmOf(const std::vector<std::string>& targets);

  /// Each target has a driver of its own.
  v1::VulkanDriver DriverOf(const std::string& target) const;
  /// The texts that it was given for a target, in order.
  std::vector<std::string> Attempts(const std::string& target) const;
  static std::multiset<std::string> TextsIn(const std::string& cache);

  std::atomic<uint32_t> version = 1;
  /// It is killed from outside in that many of the next builds.
  std::atomic<int> kills = 0;
  /// Seconds of Unix time.
  std::atomic<uint64_t> now = UnixSeconds();

 private:
  struct Builder {
    std::string target;
    v1::VulkanDriver driver;
    std::set<std::string> cache;
    bool is_poisoned = false;
  };

  absl::StatusOr<internal::BuilderReply> Answer(Builder& builder,
                                                const internal::BuilderRequest& request);

  mutable Mutex mutex_;
  std::map<std::string, std::vector<std::string>> attempts_ ABSL_GUARDED_BY(mutex_);
};

/// Of the application "game". Each has one module, whose code is "module".
v1::RecordPipelinesRequest RecordingOf(const std::vector<std::string>& texts,
                                       const v1::DeviceSetup& setup = {});

}  // namespace shadercache::testing
