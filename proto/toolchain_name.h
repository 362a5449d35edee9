#pragma once

#include <absl/strings/strip.h>

namespace shadercache {

/// Whether a request for `asked` may have the toolchain called `name`. Asking for none takes any.
inline bool NamesToolchain(absl::string_view asked, absl::string_view name) {
  // A shell's completion ends a folder with a slash.
  return asked.empty() || absl::StripSuffix(asked, "/") == absl::StripSuffix(name, "/");
}

}  // namespace shadercache
