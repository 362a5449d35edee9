#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/library/result.h"
#include "shadercache/v1/pipelines.pb.h"

namespace shadercache::library {

/// The parts of one application's pipeline cache for one driver, as files of the local cache. Any
/// number of processes may use them at once. A failure to keep one only costs a download.
class LocalParts {
 public:
  /// Where all parts are kept, and how large they may be together. An empty folder keeps none.
  struct Place {
    std::filesystem::path folder;
    uint64_t max_bytes = 0;
    /// Native code from one daemon is never taken for another's.
    std::string server;
  };

  LocalParts(Place place, const v1::ListPartsRequest& request);

  /// Those that are here. They have only their checksums and sizes.
  std::vector<v1::CachePart> List() const;
  /// Nothing if it is absent or damaged.
  std::optional<Result> Read(const v1::CachePart& part) const;
  /// Deletes all others, and makes room for these at the cost of other applications' and drivers'.
  void KeepOnly(const std::vector<v1::CachePart>& parts);
  void Write(const v1::CachePart& part, std::string_view data);

 private:
  std::filesystem::path PathOf(const v1::CachePart& part) const;

  const Place place_;
  const std::filesystem::path folder_;
  uint64_t room_ = 0;
};

}  // namespace shadercache::library
