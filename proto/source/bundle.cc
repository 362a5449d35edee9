#include "proto/source/bundle.h"

#include <algorithm>
#include <optional>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "proto/identity/input_kind.h"
#include "proto/identity/stages.h"
#include "proto/size_limits.h"

namespace shadercache::source {
namespace {

constexpr char kVersion[] = "1";

absl::Status Malformed(const char* what) {
  return absl::InvalidArgumentError(absl::StrCat("the bundle of source is malformed: ", what));
}

// Takes the next line off `rest` if it starts with `lead`, and gives what follows that.
std::optional<std::string> TakeLine(absl::string_view& rest, absl::string_view lead) {
  const size_t end = rest.find('\n');
  absl::string_view line = rest.substr(0, end);
  if (end == absl::string_view::npos || !absl::ConsumePrefix(&line, lead)) return std::nullopt;
  rest.remove_prefix(end + 1);
  return std::string(line);
}

// The same for a line of a number and some text.
std::optional<std::pair<size_t, std::string>> TakeNumbered(absl::string_view& rest,
                                                           absl::string_view lead) {
  absl::string_view after = rest;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(TakeLine(after, lead).value_or(""), absl::MaxSplits(' ', 1));
  size_t number = 0;
  if (!absl::SimpleAtoi(parts.first, &number)) return std::nullopt;
  rest = after;
  return std::pair(number, parts.second);
}

absl::Status CheckFiles(const std::vector<File>& files) {
  if (files.empty()) return Malformed("it has no file");
  std::set<std::string> names;
  for (const auto& [name, text, includes, same_as] : files) {
    if (same_as && *same_as >= names.size()) return Malformed("a link leads to no earlier file");
    if (name.empty() || !std::ranges::all_of(name, FitsInName) || !names.insert(name).second)
      return Malformed("a name is empty or repeated, or holds a quote or control character");
    for (const auto& [operand, index] : includes) {
      if (index >= files.size()) return Malformed("an include leads to no file");
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool FitsInName(char c) { return !absl::ascii_iscntrl(c) && c != '"' && c != '\\'; }

std::string Encode(const Bundle& bundle) {
  std::string bytes = absl::StrCat(std::string(kSourceMagic), kVersion, "\nlanguage ",
                                   kLanguageNames.at(static_cast<size_t>(bundle.language)), "\n");
  if (bundle.stage != 0) absl::StrAppend(&bytes, "stage ", FindStage(bundle.stage)->name, "\n");
  if (bundle.default_stage != 0)
    absl::StrAppend(&bytes, "default-stage ", FindStage(bundle.default_stage)->name, "\n");
  for (const auto& [name, text, includes, same_as] : bundle.files) {
    absl::StrAppend(&bytes, "file ", text.size(), " ", name, "\n", text, "\n");
    if (same_as) absl::StrAppend(&bytes, "link ", *same_as, "\n");
    for (const auto& [operand, index] : includes)
      absl::StrAppend(&bytes, "include ", index, " ", operand, "\n");
  }
  return bytes;
}

absl::StatusOr<Bundle> Decode(std::string_view bytes) {
  absl::string_view rest(bytes.data(), bytes.size());
  const std::optional<std::string> version = TakeLine(rest, std::string(kSourceMagic));
  if (!version || !std::ranges::all_of(*version, absl::ascii_isdigit))
    return Malformed("its first line is wrong, as happens when line ends are converted");
  if (version != kVersion)
    return absl::UnimplementedError("the bundle of source is newer than the daemon; upgrade that");
  Bundle bundle;
  const auto* language =
      std::ranges::find(kLanguageNames, TakeLine(rest, "language ").value_or(""));
  if (language == kLanguageNames.end()) return Malformed("the language is not glsl or hlsl");
  bundle.language = static_cast<Language>(language - kLanguageNames.begin());
  for (const auto& [lead, bit] :
       {std::pair("stage ", &bundle.stage), std::pair("default-stage ", &bundle.default_stage)}) {
    const std::optional<std::string> name = TakeLine(rest, lead);
    if (!name) continue;
    if (FindStage(*name) == nullptr) return Malformed("there is no such stage");
    *bit = FindStage(*name)->bit;
  }
  while (!rest.empty()) {
    const auto header = TakeNumbered(rest, "file ");
    if (!header || header->first >= rest.size() || rest[header->first] != '\n')
      return Malformed("a file is cut off, or not of its stated size");
    if (bundle.files.size() == kMaxSourceFiles) return Malformed("it has over 4096 files");
    File& file =
        bundle.files.emplace_back(File{header->second, std::string(rest.substr(0, header->first))});
    rest.remove_prefix(header->first + 1);
    if (const auto link = TakeNumbered(rest, "link ")) file.same_as = link->first;
    while (const auto include = TakeNumbered(rest, "include "))
      file.includes[include->second] = include->first;
  }
  if (absl::Status sound = CheckFiles(bundle.files); !sound.ok()) return sound;
  return bundle;
}

}  // namespace shadercache::source
