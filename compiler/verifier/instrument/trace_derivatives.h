#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

enum class Tracing {
  /// Hashes the instructions. If two pixels' hashes differ, one took a derivative alone.
  kPlaces,
  /// Also hashes the calls and iterations before each. If two pixels' hashes are equal, they took
  /// every derivative together.
  kPaths,
};

/// Has a fragment shader keep a hash of the derivatives that it takes, those of implicit levels of
/// detail included. A derivative is undefined unless the whole quad takes it, but a device that
/// runs the other pixels along anyway gives the right value, so comparing values would not show it.
///
/// `index` is of the module before any instrumenting.
void TraceDerivatives(const spirv::Index& index, Harness& harness, Tracing tracing);

}  // namespace shadercache::verifier
