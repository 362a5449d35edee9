#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/unique_fd.h"

namespace shadercache {

/// Collects what a child process prints.
class PrintedOutput {
 public:
  int fd() const { return file_.get(); }

  /// What it has printed since the last call, up to 16 MiB.
  std::string Take() const {
    constexpr size_t kMaxBytes = 16 << 20;
    std::string text(std::min<size_t>(lseek(fd(), 0, SEEK_CUR), kMaxBytes), '\0');
    text.resize(std::max<ssize_t>(pread(fd(), text.data(), text.size(), 0), 0));
    if (ftruncate(fd(), 0) == 0) lseek(fd(), 0, SEEK_SET);
    return text;
  }

 private:
  UniqueFd file_{memfd_create("printed", MFD_CLOEXEC)};
};

/// The last line after a colon, or nothing. A failed assertion, or the loader's complaint, is the
/// last that a process prints.
inline std::string LastWords(const std::string& printed) {
  const absl::string_view text = absl::StripAsciiWhitespace(printed);
  return text.empty() ? "" : absl::StrCat(": ", text.substr(text.rfind('\n') + 1, 300));
}

}  // namespace shadercache
