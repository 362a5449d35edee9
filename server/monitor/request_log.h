#pragma once

#include <vector>

#include "base/mutex.h"
#include "proto/identity/digest.h"
#include "shadercache/internal/lists.pb.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

/// The labels under which one request for a shader is counted and listed.
struct RequestLabels {
  explicit RequestLabels(const v1::Item& item, const Digest* of_key = nullptr)
      : id(item.ask_id()),
        project(item.project()),
        name(item.name()),
        is_farm(item.traffic() == v1::TRAFFIC_FARM),
        key(of_key) {}
  /// Labels a shader of a farm job.
  explicit RequestLabels(const std::string& of_project, std::string_view of_name = {},
                         uint64_t of_job = 0, const Digest* of_key = nullptr)
      : project(of_project), name(of_name), is_farm(true), job(of_job), key(of_key) {}

  uint64_t id = 0;
  const std::string& project;
  std::string_view name;
  bool is_farm;
  uint64_t job = 0;
  /// Null if the request has none.
  const Digest* key;
};

/// The latest requests, on their way to the store's history. Thread-safe.
class RequestLog {
 public:
  /// Engines' hits are many, so one is added only if this differs from that of the last hit on its
  /// entry: if it is the first under that name in ten minutes.
  static uint64_t StampOf(const RequestLabels& request);

  /// Returns false if it has had too many lately.
  bool AddHit(const RequestLabels& request);
  void AddMiss(const RequestLabels& request, const v1::MissReason& reason);
  void AddError(const RequestLabels& request, std::string_view message);

  /// In the order in which they came.
  std::vector<internal::RequestRecord> Take();

 private:
  void Add(const RequestLabels& request, internal::RequestRecord record);

  Mutex mutex_;
  std::vector<internal::RequestRecord> records_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<size_t> engine_hits_ = 0;
};

}  // namespace shadercache
