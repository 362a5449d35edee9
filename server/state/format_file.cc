#include "server/state/format_file.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/files.h"

namespace shadercache {
namespace {

constexpr char kFormatLineStart[] = "shadercache store ";

}  // namespace

absl::StatusOr<int> ReadFormat(const std::filesystem::path& directory) {
  const std::string text = ReadWholeFile(directory / kFormatFile).value_or("");
  int found = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    int format = 0;
    if (!absl::ConsumePrefix(&line, kFormatLineStart) || !absl::SimpleAtoi(line, &format)) continue;
    if (format == kFormat) return format;
    found = std::max(found, format);
  }
  if (found < kFormat) return found;
  return absl::FailedPreconditionError(
      absl::StrCat((directory / kFormatFile).string(), " says \"", kFormatLineStart, found,
                   "\", and this version reads up to format ", kFormat,
                   "; run the version that wrote it, or give --data another folder"));
}

// The line is there twice, so that one changed digit does not make it another version's.
std::string FormatFileContents() {
  const std::string line = absl::StrCat(kFormatLineStart, kFormat, "\n");
  return line + line;
}

}  // namespace shadercache
