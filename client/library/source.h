#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "shadercache/shadercache.h"

namespace shadercache::library {

/// A `shc_source` that owns the memory that it points to.
class Source : public shc_source {
 public:
  /// Returns InvalidArgument if the call is wrong, and otherwise fails as `source::Gather` does.
  static absl::StatusOr<std::unique_ptr<Source>> Read(const shc_source_desc* given);

 private:
  std::string bundle_;
  // The paths, then the names.
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

}  // namespace shadercache::library
