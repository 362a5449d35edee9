#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache {

/// Named objects that several daemons share. Names must need no escaping in a URL. Thread-safe.
///
/// Every call can fail with:
///   - PermissionDenied: the service refused this request. Other requests may still succeed.
///   - Unavailable: the service is away or overloaded, or Stop() was called.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Returns NotFound if the object is absent, and DataLoss if it is damaged.
  virtual absl::StatusOr<std::string> Get(const std::string& name) = 0;
  virtual absl::Status Put(const std::string& name, std::string_view bytes) = 0;
  /// Returns AlreadyExists if the name is taken. Of several concurrent callers, one succeeds.
  virtual absl::Status PutIfAbsent(const std::string& name, std::string_view bytes) = 0;
  /// Succeeds if the object is already absent.
  virtual absl::Status Delete(const std::string& name) = 0;
  /// Returns one page of the names in `folder` that sort after `after`, in order and without the
  /// folder. An empty page is the end.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& folder,
                                                        const std::string& after) = 0;

  /// Fails the calls in progress, and every later call.
  virtual void Stop() = 0;
};

}  // namespace shadercache
