#pragma once

#include <absl/strings/strip.h>

namespace shadercache {

/// After a fingerprint: what is too new for that toolchain goes to the daemon's newest, as it does
/// when none is named. So a long task can hold on to the default that it started with.
inline constexpr char kOrNewest[] = "+";

/// Whether a request for `asked` may have the toolchain called `name`. Asking for none takes any.
inline bool NamesToolchain(absl::string_view asked, absl::string_view name) {
  // A shell's completion ends a folder with a slash.
  return asked.empty() || absl::StripSuffix(asked, "/") == absl::StripSuffix(name, "/");
}

}  // namespace shadercache
