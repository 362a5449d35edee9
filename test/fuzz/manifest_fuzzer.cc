#include <cstdlib>

#include "client/cli/prewarm/manifest.h"

// Whatever is taken must have options that the daemon takes too.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto entries =
      shadercache::cli::ParseManifest({reinterpret_cast<const char*>(data), size}, "", {});
  if (!entries.ok()) return 0;
  for (const auto& entry : *entries) {
    if (!Canonical(entry.settings->options).ok()) std::abort();
  }
  return 0;
}
