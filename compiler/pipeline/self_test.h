#pragma once

#include "compiler/verifier/verifier.h"
#include "shadercache/v1/admin.pb.h"

// Whether a device samples images as Vulkan says. One that does not would hide an optimiser's
// faults from the verifier, or make some up. All return Unavailable for a passing fault.

namespace shadercache {

/// The name of each row.
std::vector<std::string> SelfTestForms();

/// One form on every kind of image, as generated and as optimised for performance.
absl::StatusOr<v1::SelfTestRow> RunSelfTestRow(Toolchain& toolchain, Verifier& verifier,
                                               uint32_t number);

/// A few shaders that between them need levels, layers, faces, offsets, filtering and comparisons.
/// Says how the device fails, and is empty if it does not.
absl::StatusOr<std::string> RunQuickSelfTest(Toolchain& toolchain, Verifier& verifier);

}  // namespace shadercache
