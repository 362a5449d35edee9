#include "client/launcher/response_file.h"

#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "client/launcher/process.h"
#include "client/source/text_file.h"
#include "storage/platform.h"

namespace shadercache::launcher {
namespace {

constexpr int kMaxResponseFiles = 256;

absl::Status AppendExpanded(const std::vector<std::string>& words, int& files_left,
                            std::vector<std::string>& expanded) {
  for (const std::string& word : words) {
    absl::StatusOr<std::string> text =
        word.starts_with('@') ? source::ReadFile(platform::PathFromUtf8(word.substr(1)))
                              : absl::NotFoundError("");
    if (absl::IsNotFound(text.status())) {
      expanded.push_back(word);
      continue;
    }
    if (text.ok()) text = source::PlainText(*std::move(text));
    if (--files_left < 0) text = absl::FailedPreconditionError("response files name each other");
    if (!text.ok())
      return absl::FailedPreconditionError(absl::StrCat(word, ": ", text.status().message()));
    RETURN_IF_ERROR(AppendExpanded(
        SplitWords(*text, kIsWindows ? Quoting::kWindows : Quoting::kGnu), files_left, expanded));
  }
  return absl::OkStatus();
}

// Adds what the backslashes at `at` stand for, and returns the place of the last character that
// they take.
size_t TakeBackslashes(const std::string& text, size_t at, Quoting quoting, std::string& word) {
  if (quoting == Quoting::kGnu) {
    if (at + 1 < text.size()) word += text[at + 1];
    return at + 1;
  }
  const size_t end = std::min(text.find_first_not_of('\\', at), text.size());
  const size_t count = end - at;
  word.append(text[end] == '"' ? count / 2 : count, '\\');
  if (text[end] != '"' || count % 2 == 0) return end - 1;
  word += '"';
  return end;
}

}  // namespace

std::vector<std::string> SplitWords(const std::string& text, Quoting quoting) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && text.compare(at, 2, "\\\n") == 0 && quoting == Quoting::kGnu) {
      ++at;
      continue;
    }
    if (quote == 0 && absl::ascii_isspace(c)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (c == '\\') {
      at = TakeBackslashes(text, at, quoting, words.back());
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || (c == '\'' && quoting == Quoting::kGnu))) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  return words;
}

std::string JoinForWindows(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    // Quotes also keep a wildcard from being expanded.
    if (!word.empty() && word.find_first_of(" \t\n\v\f\r\"*?") == std::string::npos) {
      line += word;
      continue;
    }
    line += '"';
    size_t backslashes = 0;
    for (const char c : word) {
      if (c == '"') line.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      line += c;
    }
    line.append(backslashes, '\\').push_back('"');
  }
  return line;
}

absl::StatusOr<std::vector<std::string>> ExpandResponseFiles(
    const std::vector<std::string>& words) {
  std::vector<std::string> expanded;
  int files_left = kMaxResponseFiles;
  RETURN_IF_ERROR(AppendExpanded(words, files_left, expanded));
  return expanded;
}

}  // namespace shadercache::launcher
