#include "client/launcher/delivery.h"

#include <cstdio>
#include <set>
#include <unordered_set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/cli/files.h"
#include "client/launcher/process.h"
#include "proto/command/uncached.h"
#include "proto/command/word_list.h"
#include "storage/platform.h"

namespace shadercache::launcher {
namespace {

using command::Compiler;
using command::GatheredCommand;
using command::MappedPath;
using command::Role;

// A Windows program's C runtime does this to the text that it writes.
std::string AsSystemText(const std::string& text) {
  return kIsWindows ? absl::StrReplaceAll(text, {{"\r\n", "\r\n"}, {"\n", "\r\n"}}) : text;
}

std::string WithLocalPaths(const GatheredCommand& gathered, const std::string& text) {
  if (text.empty()) return text;
  std::map<std::string, std::string> paths;
  for (const auto* list : {&gathered.sources, &gathered.outputs}) {
    for (const MappedPath& path : *list) paths.emplace(path.bundled, path.local);
  }
  return absl::StrReplaceAll(text, paths);
}

std::string EscapedForDepfile(Compiler compiler, const std::string& path) {
  if (compiler == Compiler::kGlslc) return path;
  return absl::StrReplaceAll(path, {{" ", "\\ "},
                                    {":", "\\:"},
                                    {"#", "\\#"},
                                    {"[", "\\["},
                                    {"]", "\\]"},
                                    {"\\", "\\\\"},
                                    {"$", "$$"}});
}

// slangc lists each file once, by its real path, in the order in which it reads them.
command::Words RealPathsOf(const std::vector<MappedPath>& sources) {
  command::Words paths;
  for (const MappedPath& source : sources) {
    std::string path = platform::RealPath(platform::PathFromUtf8(source.local)).string();
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
  }
  return paths;
}

// Empty if the command asks for none.
std::string DepfilePathOf(const command::CommandLine& line, const GatheredCommand& gathered) {
  const command::Argument* const named = line.Find(Role::kDepfile);
  if (line.compiler == Compiler::kGlslc && line.Find(Role::kDepfileWanted) == nullptr) return "";
  if (named != nullptr) return named->value();
  return line.compiler == Compiler::kGlslc ? gathered.outputs.front().local + ".d" : "";
}

// Empty for a file that the command did not ask for.
std::string LocalPathOfOutput(const GatheredCommand& gathered, const std::string& bundled) {
  const size_t name_at = bundled.rfind('/') + 1;
  const std::string name = bundled.substr(name_at);
  const auto is_in_hash = [](char c) { return absl::ascii_isxdigit(c); };
  const bool is_hashed_pdb =
      name.ends_with(".pdb") && std::all_of(name.begin(), name.end() - 4, is_in_hash);
  for (const MappedPath& output : gathered.outputs) {
    if (output.bundled == bundled) return output.local;
    if (is_hashed_pdb && output.bundled == bundled.substr(0, name_at)) return output.local + name;
  }
  return "";
}

absl::Status WriteOutput(const std::string& path, const std::string& bytes) {
  const std::filesystem::path parsed = platform::PathFromUtf8(path);
  // Compilers make no folders, so the failure is theirs to report.
  const bool has_folder =
      !parsed.has_parent_path() || platform::InfoOf(parsed.parent_path()).has_value();
  if (!path.empty() && has_folder && cli::WriteAtomically(parsed, bytes).ok())
    return absl::OkStatus();
  return Uncacheable(command::Uncached::kUnwritableOutput, "cannot write " + path);
}

void PrintBytes(const std::string& bytes, std::FILE* stream) {
  std::fwrite(bytes.data(), 1, bytes.size(), stream);
  std::fflush(stream);
}

}  // namespace

std::string DepfileOf(const command::CommandLine& line, const GatheredCommand& gathered,
                      const std::string& workers_depfile) {
  const auto escaped = [&](const std::string& path) {
    return EscapedForDepfile(line.compiler, path);
  };
  const command::Argument* const target = line.Find(Role::kDepfileTarget);
  std::string text = absl::StrCat(
      target != nullptr ? target->value() : escaped(gathered.outputs.front().local), ":");
  if (line.compiler == Compiler::kSlangc) {
    for (const std::string& path : RealPathsOf(gathered.sources))
      absl::StrAppend(&text, " ", escaped(path));
    return text + "\n";
  }
  absl::StrAppend(&text, " ", escaped(gathered.sources.front().local));
  // Each compiler lists includes in the order of the set that it keeps them in.
  const auto append = [&](auto includes) {
    for (const MappedPath& source : std::span(gathered.sources).subspan(1)) {
      // By its last part alone, since listing a file too many does less harm than one too few.
      const std::string name = escaped(source.bundled.substr(source.bundled.rfind('/') + 1));
      if (source.is_certain || workers_depfile.empty() || absl::StrContains(workers_depfile, name))
        includes.insert(source.local);
    }
    for (const std::string& path : includes) absl::StrAppend(&text, " ", escaped(path));
  };
  line.compiler == Compiler::kGlslc ? append(std::unordered_set<std::string>())
                                    : append(std::set<std::string>());
  return text + "\n";
}

absl::Status Deliver(const command::CommandLine& line, const GatheredCommand& gathered,
                     const CommandAnswer& answer) {
  const v1::CommandOutputs& outputs = answer.outputs;
  const std::string messages_file = gathered.bundle.line.ValueOf("-Fe");
  for (const v1::OutputFile& file : outputs.files()) {
    RETURN_IF_ERROR(WriteOutput(
        LocalPathOfOutput(gathered, file.path()),
        file.path() == messages_file ? WithLocalPaths(gathered, file.data()) : file.data()));
  }
  if (const std::string path = DepfilePathOf(line, gathered); !path.empty())
    RETURN_IF_ERROR(WriteOutput(path, DepfileOf(line, gathered, outputs.depfile())));
  // It comes last, since a build takes it for the sign that all is done.
  RETURN_IF_ERROR(WriteOutput(gathered.outputs.front().local,
                              outputs.has_word_list()
                                  ? command::WriteWordList(answer.artifact, outputs.word_list())
                                  : answer.artifact));
  PrintBytes(AsSystemText(WithLocalPaths(gathered, outputs.standard_output())), stdout);
  PrintBytes(AsSystemText(WithLocalPaths(gathered, outputs.standard_error())), stderr);
  return absl::OkStatus();
}

}  // namespace shadercache::launcher
