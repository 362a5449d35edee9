#pragma once

#include <string>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include "proto/source/bundle.h"

namespace shadercache::source {

/// What every message ends with that refuses HLSL which may well be right.
inline constexpr char kUseDxc[] = "compile this shader with DXC, through \"shadercache dxc\"";

/// For a feature of HLSL that would not come out as it does from DXC. `place` is "FILE:LINE".
inline absl::Status RefuseFeature(const std::string& feature,
                                  const std::string& place = kMainName) {
  return absl::InvalidArgumentError(absl::StrCat(
      place, ": error: the built-in front end does not support ", feature, "; ", kUseDxc));
}

}  // namespace shadercache::source
