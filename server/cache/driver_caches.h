#pragma once

#include "shadercache/v1/driver_caches.pb.h"
#include "storage/store.h"

namespace shadercache {

/// The drivers' caches in the store, where they are evicted like any entry. Each call fails as
/// driver_caches.proto says. Thread-safe.
class DriverCaches {
 public:
  /// With a `max_bytes` of 0 it takes none, but still serves those that it has.
  DriverCaches(Store& store, uint64_t max_bytes) : store_(store), max_bytes_(max_bytes) {}

  struct Cache {
    Digest digest;
    std::string data;
  };

  absl::StatusOr<Cache> Fetch(const v1::DriverCacheName& name);

  /// What can be refused before any byte has come.
  absl::Status Admit(const v1::DriverCacheName& name, uint64_t bytes) const;
  /// `cache` must have been admitted, and match its digest.
  absl::Status Publish(const v1::DriverCacheName& name, const Cache& cache,
                       std::string_view replaces);

 private:
  // Empty if there is none, or its bytes were found damaged.
  absl::StatusOr<std::optional<Digest>> Current(const Digest& key) const;

  Store& store_;
  const uint64_t max_bytes_;
  // Held from reading the present cache until it is replaced.
  Mutex publishing_;
};

}  // namespace shadercache
