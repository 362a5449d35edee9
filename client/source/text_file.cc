#include "client/source/text_file.h"

#include <cstring>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"
#include "storage/platform.h"

namespace shadercache::source {
namespace {

// `bytes` start with a byte-order mark.
absl::StatusOr<std::string> FromUtf16(const std::string& bytes) {
  const size_t high = bytes.starts_with('\xFE') ? 0 : 1;
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i)
    units[i] = static_cast<uint8_t>(bytes[2 * i + high]) << 8 |
               static_cast<uint8_t>(bytes[2 * i + 1 - high]);
  absl::Status damaged = absl::FailedPreconditionError("its UTF-16 is damaged; save it as UTF-8");
  if (bytes.size() % 2 != 0) return damaged;
  try {
    // This is the standard library's only conversion to UTF-8 that is not deprecated.
    return std::filesystem::path(units).string();
  } catch (const std::filesystem::filesystem_error&) {
    return damaged;
  }
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  const platform::File file = platform::OpenFile(path, /*writes=*/false);
  std::string bytes;
  bool too_large = false;
  // Most shaders are read at once, and the size is asked only of what is larger. A pipe has none.
  for (size_t wanted = 32 << 10; file && !too_large;
       wanted = std::min(4 * wanted, kMaxBlobBytes + 1)) {
    const size_t start = bytes.size();
    bytes.resize(wanted);
    bytes.resize(start + std::fread(&bytes[start], 1, wanted - start, file.get()));
    if (bytes.size() < wanted) break;
    std::error_code no_size;
    too_large = wanted > kMaxBlobBytes || (file_size(path, no_size) > kMaxBlobBytes && !no_size);
  }
  if (too_large) {
    return absl::FailedPreconditionError(
        "the file is over the limit of 64 MiB; if it is a shader, build it without debug "
        "information");
  }
  if (!file || std::ferror(file.get()) != 0)
    return absl::NotFoundError(absl::StrCat("cannot read it: ", std::strerror(errno)));
  bytes.shrink_to_fit();
  return bytes;
}

absl::StatusOr<std::string> PlainText(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    ASSIGN_OR_RETURN(bytes, FromUtf16(bytes));
  }
  if (bytes.find('\0') != std::string::npos) {
    return absl::FailedPreconditionError(
        "it is not text, or is UTF-16 with no byte-order mark; save source as UTF-8");
  }
  // Files that were joined have a mark in the middle.
  absl::StrReplaceAll({{"\xEF\xBB\xBF", ""}, {"\r\n", "\n"}, {"\r", "\n"}}, &bytes);
  if (!bytes.ends_with('\n')) bytes += '\n';
  return bytes;
}

}  // namespace shadercache::source
