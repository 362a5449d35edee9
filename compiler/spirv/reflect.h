#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "compiler/spirv/index.h"
#include "shadercache/v1/reflection.pb.h"

namespace shadercache::spirv {

/// Describes a valid module's interface.
/// Returns InvalidArgument if the description would not fit in a message.
absl::StatusOr<v1::Reflection> Reflect(const Index& index);

/// A type as reflection.proto spells it.
std::string TypeName(const Index& index, Id type);

}  // namespace shadercache::spirv
