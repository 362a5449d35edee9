#pragma once

#include <optional>
#include <string>

#include "shadercache/v1/reflection.pb.h"

namespace shadercache::spirv {

/// What may differ between two interfaces that count as the same.
struct Leeway {
  bool names = false;
  bool dropped_bindings = false;
  bool spirv_version = false;
};

/// Says how `after` could not replace `before` in an engine: "binding 0:1 (detail) is gone".
/// Empty if it could.
std::optional<std::string> InterfaceChange(const v1::Reflection& before,
                                           const v1::Reflection& after, const Leeway& leeway = {});

}  // namespace shadercache::spirv
