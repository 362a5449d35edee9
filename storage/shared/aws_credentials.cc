#include "storage/shared/aws_credentials.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/files.h"
#include "base/status_macros.h"

namespace shadercache {
namespace {

// As in AWS's SDKs, a comment starts a line or follows white space.
absl::string_view WithoutComment(absl::string_view line) {
  for (size_t i = 0; i < line.size(); ++i) {
    if ((line[i] == '#' || line[i] == ';') && (i == 0 || absl::ascii_isspace(line[i - 1])))
      return line.substr(0, i);
  }
  return line;
}

// As in AWS's SDKs, repeated sections are merged, and the last value of a key wins.
std::map<std::string, std::string> SettingsOfProfile(absl::string_view text,
                                                     const std::string& profile) {
  std::map<std::string, std::string> settings;
  bool is_in_profile = false;
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(WithoutComment(line));
    if (absl::ConsumePrefix(&line, "[")) {
      is_in_profile = absl::StripAsciiWhitespace(line.substr(0, line.find(']'))) == profile;
    } else if (const size_t equals = line.find('='); is_in_profile && equals != line.npos) {
      settings[absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, equals)))] =
          std::string(absl::StripAsciiWhitespace(line.substr(equals + 1)));
    }
  }
  return settings;
}

}  // namespace

absl::StatusOr<AwsCredentials> ReadAwsCredentials(const std::string& path,
                                                  const std::string& profile) {
  ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
  std::map<std::string, std::string> settings = SettingsOfProfile(text, profile);
  AwsCredentials credentials{settings["aws_access_key_id"], settings["aws_secret_access_key"],
                             settings["aws_session_token"]};
  if (credentials.access_key.empty() || credentials.secret_key.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " must be UTF-8, with aws_access_key_id and aws_secret_access_key in [",
                     profile, "]"));
  }
  const auto is_plain = [](char c) { return absl::ascii_isgraph(c) && c != '"' && c != '\''; };
  if (!std::ranges::all_of(
          credentials.access_key + credentials.secret_key + credentials.session_token, is_plain)) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": the keys in [", profile,
                                                   "] must be ASCII, with no quotes or spaces"));
  }
  return credentials;
}

}  // namespace shadercache
