#pragma once

#include "test/support/fickle_driver.h"
#include "test/support/programs.h"

namespace shadercache::testing {

/// A launcher that gives a daemon the driver of fickle_loader.cc, with `variables` such as
/// "HANG_WHILE=FILE". `inner` is another launcher.
inline Words WithFickleDriver(Words variables = {}, const Words& inner = {}) {
  variables.insert(variables.begin(), {"env", "LD_LIBRARY_PATH=" BUILD_DIR "/test/fickle_loader"});
  variables.insert(variables.end(), inner.begin(), inner.end());
  return variables;
}

}  // namespace shadercache::testing
