#pragma once

#include "client/library/local_parts.h"
#include "client/rpc/connection.h"

namespace shadercache::library {

/// Gets what the farm has built for one application and driver, from the local cache as far as that
/// has it.
class PartFetch {
 public:
  /// `daemon` must outlive it.
  PartFetch(const Connection& daemon, LocalParts::Place place, v1::ListPartsRequest request)
      : daemon_(daemon), request_(std::move(request)), local_(std::move(place), request_) {}

  /// Asks which parts there are. If that fails, those of the local cache count.
  absl::Status List(const CallLimits& limits);
  const std::vector<v1::CachePart>& parts() const { return parts_; }

  /// Gives `take` each part once: first those that are here, then the others in the order of their
  /// use. After a failure it goes on with the other parts.
  absl::Status Fetch(const CallLimits& limits, const std::function<void(Result)>& take);

 private:
  const Connection& daemon_;
  const v1::ListPartsRequest request_;
  LocalParts local_;
  std::vector<v1::CachePart> parts_;
  bool is_listed_ = false;
};

}  // namespace shadercache::library
