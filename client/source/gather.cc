#include "client/source/gather.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "client/source/file_names.h"
#include "client/source/text_file.h"
#include "proto/size_limits.h"
#include "proto/source/directives.h"
#include "storage/platform.h"

namespace shadercache::source {
namespace {

namespace fs = std::filesystem;

// GLSL for Vulkan has a #version, and HLSL a semantic or an attribute. Many projects name both
// .frag.
Language LanguageOf(const std::string& text, bool has_version, const NameHints& hints) {
  if (has_version) return Language::kGlsl;
  if (hints.language) return *hints.language;
  const std::string lower = absl::AsciiStrToLower(text);
  const bool looks_hlsl = absl::StrContains(lower, "sv_") || absl::StrContains(lower, "numthreads");
  return looks_hlsl ? Language::kHlsl : Language::kGlsl;
}

class Gatherer {
 public:
  explicit Gatherer(const GatherOptions& options) : options_(options) {}

  absl::StatusOr<Gathered> Run() {
    ASSIGN_OR_RETURN(std::string text, options_.text ? *options_.text : ReadFile(options_.path));
    RETURN_IF_ERROR(Add(options_.path, kMainName, std::move(text)));
    bool has_version = false;
    bool has_stage_pragma = false;
    // `Follow` appends to the list, so this loop uses an index.
    for (size_t i = 0; i < files().size(); ++i) {
      const Directives directives = ScanDirectives(files()[i].text);
      has_version = has_version || (i == 0 && directives.has_version);
      has_stage_pragma = has_stage_pragma || !directives.stages.empty();
      for (const std::string& operand : directives.includes) RETURN_IF_ERROR(Follow(i, operand));
    }
    const NameHints hints = HintsOf(options_.path);
    Bundle& bundle = gathered_.bundle;
    bundle.language = options_.language.value_or(LanguageOf(files()[0].text, has_version, hints));
    bundle.stage = options_.stage != 0 || has_stage_pragma ? options_.stage : hints.stage;
    if (bundle.stage == 0) bundle.default_stage = hints.stage;
    if (bundle.stage == 0 && !has_stage_pragma) {
      return absl::FailedPreconditionError(
          "its stage is not known; give it with -fshader-stage, a #pragma shader_stage, or a name "
          "such as a.frag or a.frag.hlsl");
    }
    return std::move(gathered_);
  }

 private:
  std::vector<File>& files() { return gathered_.bundle.files; }

  // Two links to one file are two files, since each finds its includes beside itself.
  static fs::path Identity(const fs::path& path) {
    return platform::NameKey(platform::RealPath(path.parent_path() / ".") / path.filename());
  }

  // They are still one file to #pragma once.
  std::optional<size_t> OriginalOf(const fs::path& path, const std::string& text) {
    for (size_t i = 0; i < files().size(); ++i) {
      std::error_code unknown;
      if (files()[i].text == text && fs::equivalent(gathered_.paths[i], path, unknown))
        return ScanDirectives(text).has_pragma_once ? std::optional(i) : std::nullopt;
    }
    return std::nullopt;
  }

  absl::Status Add(const fs::path& path, const std::string& name, std::string bytes) {
    total_bytes_ += bytes.size();
    if (total_bytes_ > kMaxBlobBytes || files().size() == kMaxSourceFiles) {
      return absl::FailedPreconditionError(
          "the source and its includes are over the limit of 64 MiB or 4096 files");
    }
    ASSIGN_OR_RETURN(std::string text, PlainText(std::move(bytes)));
    indices_[Identity(path)] = files().size();
    const std::optional<size_t> original = OriginalOf(path, text);
    files().push_back({.name = name, .text = std::move(text), .same_as = original});
    gathered_.paths.push_back(path);
    return absl::OkStatus();
  }

  std::optional<fs::path> Find(size_t from, bool is_quoted, const std::string& spelled) const {
    std::vector<fs::path> folders = options_.include_folders;
    if (is_quoted) folders.insert(folders.begin(), gathered_.paths[from].parent_path());
    for (const fs::path& folder : folders) {
      fs::path path = folder / platform::PathFromUtf8(spelled);
      if (platform::IsFile(path)) return path;
    }
    return std::nullopt;
  }

  // A name that is taken gets a suffix.
  std::string NameFor(std::string spelled) {
    std::ranges::replace_if(spelled, std::not_fn(FitsInName), '_');
    while (std::ranges::count(files(), spelled, &File::name) > 0)
      absl::StrAppend(&spelled, "#", files().size());
    return spelled;
  }

  absl::Status Follow(size_t from, const std::string& operand) {
    std::string spelled = operand.substr(1, operand.size() - 2);
    std::ranges::replace(spelled, '\\', '/');
    const std::optional<fs::path> path = Find(from, operand.front() == '"', spelled);
    if (!path) return absl::OkStatus();
    const fs::path identity = Identity(*path);
    if (!indices_.contains(identity)) {
      absl::StatusOr<std::string> bytes = ReadFile(*path);
      const std::string name = NameFor(options_.names_are_paths ? path->generic_string() : spelled);
      const absl::Status added = bytes.ok() ? Add(*path, name, *std::move(bytes)) : bytes.status();
      if (!added.ok())
        return {added.code(), absl::StrCat("its include ", path->string(), ": ", added.message())};
    }
    files()[from].includes[operand] = indices_.at(identity);
    return absl::OkStatus();
  }

  const GatherOptions& options_;
  Gathered gathered_;
  std::map<fs::path, size_t> indices_;
  size_t total_bytes_ = 0;
};

}  // namespace

absl::StatusOr<Gathered> Gather(const GatherOptions& options) { return Gatherer(options).Run(); }

}  // namespace shadercache::source
