#include "client/source/text_file.h"

#include <iconv.h>

#include <cstring>
#include <fstream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache::source {
namespace {

absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return absl::FailedPreconditionError("its UTF-16 is damaged; save it as UTF-8");
  return text.substr(0, text.size() - out_left);
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  std::error_code no_size;
  bool too_large = std::filesystem::file_size(path, no_size) > kMaxBlobBytes && !no_size;
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // A pipe has no size, so the limit is checked again while reading.
  for (char buffer[1 << 16]; file && !too_large; too_large = bytes.size() > kMaxBlobBytes)
    bytes.append(buffer, file.read(buffer, sizeof(buffer)).gcount());
  if (too_large) {
    return absl::FailedPreconditionError(
        "the file is over the limit of 64 MiB; if it is a shader, build it without debug "
        "information");
  }
  if (!file.eof())
    return absl::NotFoundError(absl::StrCat("cannot read it: ", std::strerror(errno)));
  return bytes;
}

absl::StatusOr<std::string> PlainText(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    ASSIGN_OR_RETURN(bytes, FromUtf16(std::move(bytes)));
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
