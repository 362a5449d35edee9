#include "proto/command/bundle.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "proto/identity/input_kind.h"
#include "proto/size_limits.h"

namespace shadercache::command {
namespace {

constexpr char kBundleVersion[] = "1";
constexpr size_t kMaxPathBytes = 2048;
constexpr size_t kMaxBundleWords = 16'384;

absl::Status BadBundle(const std::string& what) {
  return absl::InvalidArgumentError("the bundle of the command is malformed: " + what);
}

class BundleReader {
 public:
  explicit BundleReader(std::string_view bytes) : rest_(bytes) {}

  // Takes the next line if it starts with `lead`, and gives what follows that.
  std::optional<std::string> Line(std::string_view lead) {
    if (!rest_.starts_with(lead)) return std::nullopt;
    const std::optional<std::string> line = Bytes(rest_.find('\n'));
    return line ? std::optional(line->substr(lead.size())) : std::nullopt;
  }

  // Takes so many bytes, if a line feed follows them.
  std::optional<std::string> Bytes(size_t size) {
    if (size >= rest_.size() || rest_[size] != '\n') return std::nullopt;
    std::string bytes(rest_.substr(0, size));
    rest_.remove_prefix(size + 1);
    return bytes;
  }

  bool is_done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

bool IsNormalAndInside(const std::string& path) {
  return !path.empty() && LevelsUp(path) && NormalPath(path) == path;
}

absl::Status ReadBundleFiles(BundleReader& reader, Bundle& bundle) {
  while (const auto folder = reader.Line("folder ")) {
    if (!IsNormalAndInside(*folder) || bundle.folders.size() == kMaxSourceFiles)
      return BadBundle("it has a folder outside its own, or too many");
    bundle.folders.insert(*folder);
  }
  while (!reader.is_done()) {
    const auto [digits, path] = std::pair<std::string, std::string>(
        absl::StrSplit(reader.Line("file ").value_or(""), absl::MaxSplits(' ', 1)));
    size_t size = 0;
    std::optional<std::string> bytes =
        absl::SimpleAtoi(digits, &size) ? reader.Bytes(size) : std::nullopt;
    if (!bytes) return BadBundle("a file is cut off, or not of its stated size");
    if (!IsNormalAndInside(path) || !bundle.files.emplace(path, *std::move(bytes)).second)
      return BadBundle("a file lies outside it, or is there twice");
    if (bundle.files.size() > kMaxSourceFiles) return BadBundle("it has over 4096 files");
  }
  return absl::OkStatus();
}

absl::Status CheckBundlePaths(const Bundle& bundle) {
  if (bundle.line.MainOutput() == nullptr) return BadBundle("it names no output");
  for (const Argument& argument : bundle.line.arguments) {
    if (IsAboutDepfile(argument.role)) return BadBundle("it asks for a depfile");
    if (!NamesPath(argument.role)) continue;
    if (!LevelsUp(argument.value())) return BadBundle("an argument's path leads out of it");
    if (argument.role != Role::kIncludeFolder &&
        bundle.files.contains(NormalPath(argument.value())) == IsOutput(argument.role))
      return BadBundle("it lacks an input, or holds an output");
  }
  return absl::OkStatus();
}

}  // namespace

std::string Encode(const Bundle& bundle) {
  std::string bytes = absl::StrCat(std::string(kCommandMagic), kBundleVersion, "\ncompiler ",
                                   bundle.identity, bundle.is_exact ? "\noutput exact\n" : "\n");
  for (const std::string& word : bundle.line.ToWords())
    absl::StrAppend(&bytes, "argument ", word, "\n");
  for (const std::string& folder : bundle.folders) absl::StrAppend(&bytes, "folder ", folder, "\n");
  for (const auto& [path, text] : bundle.files)
    absl::StrAppend(&bytes, "file ", text.size(), " ", path, "\n", text, "\n");
  return bytes;
}

absl::StatusOr<Bundle> Decode(std::string_view bytes) {
  BundleReader reader(bytes);
  const std::string version = reader.Line(kCommandMagic).value_or("none");
  if (!std::ranges::all_of(version, absl::ascii_isdigit))
    return BadBundle("its first line is wrong, as happens when line ends are converted");
  if (version != kBundleVersion)
    return absl::UnimplementedError("the command is newer than the daemon; upgrade that");
  Bundle bundle{.identity = reader.Line("compiler ").value_or("")};
  const std::optional<Compiler> compiler = CompilerOfIdentity(bundle.identity);
  if (!compiler) return BadBundle("it names no compiler and version");
  bundle.is_exact = reader.Line("output exact").has_value();
  Words words;
  while (std::optional<std::string> word = reader.Line("argument ")) {
    if (words.size() == kMaxBundleWords) return BadBundle("it has over 16384 arguments");
    // A compiler might take it for a response file, whose words nobody has checked.
    if (word->starts_with('@')) return BadBundle("an argument starts with @");
    words.push_back(*std::move(word));
  }
  absl::StatusOr<CommandLine> line = CommandLine::Parse(*compiler, words);
  if (!line.ok()) return absl::UnimplementedError(line.status().message());
  bundle.line = *std::move(line);
  RETURN_IF_ERROR(ReadBundleFiles(reader, bundle));
  RETURN_IF_ERROR(CheckBundlePaths(bundle));
  return bundle;
}

std::string IdentityIn(std::string_view bytes) {
  BundleReader reader(bytes);
  std::string identity = reader.Line(kCommandMagic) ? reader.Line("compiler ").value_or("") : "";
  return CompilerOfIdentity(identity) ? identity : "";
}

std::string NormalPath(std::string_view path) {
  std::vector<absl::string_view> parts;
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(path.data(), path.size()), '/', absl::SkipEmpty())) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != ".") {
      parts.push_back(part);
    }
  }
  return absl::StrJoin(parts, "/");
}

std::optional<size_t> LevelsUp(std::string_view path) {
  // Some compilers take a backslash for a slash.
  const auto is_unfit = [](char c) { return absl::ascii_iscntrl(c) || c == '\\'; };
  if (path.starts_with('/') || path.size() > kMaxPathBytes || std::ranges::any_of(path, is_unfit))
    return std::nullopt;
  const std::string normal = NormalPath(path) + "/";
  size_t levels = 0;
  while (normal.compare(3 * levels, 3, "../") == 0) ++levels;
  return levels <= kMaxLevelsUp ? std::optional(levels) : std::nullopt;
}

std::string WithoutRoots(std::string text) {
  constexpr std::string_view kRoot = "root";
  for (size_t at = 0; (at = text.find(kRoot, at)) != std::string::npos; ++at) {
    const size_t end = text.find_first_not_of("0123456789", at + kRoot.size());
    const bool starts_word = at == 0 || text[at - 1] == ' ' || text[at - 1] == '\n';
    if (starts_word && end != std::string::npos && end > at + kRoot.size() && text[end] == '/')
      text.erase(at, end + 1 - at);
  }
  return text;
}

}  // namespace shadercache::command
