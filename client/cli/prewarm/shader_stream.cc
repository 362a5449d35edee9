#include "client/cli/prewarm/shader_stream.h"

#include <fstream>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "client/cli/file_kind.h"
#include "client/cli/folder_walk.h"
#include "client/source/text_file.h"
#include "proto/pipeline_descriptions.h"
#include "storage/fossilize.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

bool HasExtension(const fs::path& path, const char* extension) {
  return absl::EqualsIgnoreCase(path.extension().string(), extension);
}

bool StartsAsArchive(const fs::path& path) {
  std::error_code absent;
  std::string start(fossilize::kMagic.size(), '\0');
  // A pipe can be read only once.
  if (fs::is_regular_file(path, absent))
    std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return start == fossilize::kMagic;
}

class Streamer {
 public:
  Streamer(const ManifestEntry& entry, const std::function<absl::Status(StreamedShader)>& take,
           PipelineImport& pipelines)
      : entry_(entry), take_(take), pipelines_(pipelines) {}

  absl::Status AddPath(const fs::path& path) {
    const size_t before = found_;
    if (IsFolder(path)) {
      RETURN_IF_ERROR(
          WalkFolder(path, {.reads_ahead = true}, std::bind_front(&Streamer::AddFound, this)));
    } else {
      RETURN_IF_ERROR(HasExtension(path, ".foz") || StartsAsArchive(path) ? AddArchive(path)
                                                                          : AddFile(path));
    }
    return found_ > before ? absl::OkStatus()
                           : Add(path.string(), absl::NotFoundError("it holds no shader"));
  }

 private:
  absl::Status AddFound(const fs::directory_entry& file, const absl::Status& problem) {
    if (!problem.ok()) return Add(file.path().string(), problem);
    if (std::error_code unknown; file.is_other(unknown)) return absl::OkStatus();
    if (HasExtension(file, ".foz")) return AddArchive(file);
    return KindOfFoundFile(file, entry_.settings->source) ? AddFile(file) : absl::OkStatus();
  }

  // A compiler's macros are among its arguments, so each permutation has an input of its own.
  absl::Status AddCommands(const fs::path& path) {
    ++found_;
    return entry_.permutations.ForEach([&](const std::vector<std::string>& defines) {
      auto [options, source] = *entry_.settings;
      std::string name = path.string();
      for (const std::string& define : defines) {
        absl::StrAppend(&name, " -D", define);
        options.front_end.defines.push_back(define);
      }
      ApplyToSource(options, source);
      const absl::StatusOr<Input> input = Input::Read(path, source);
      if (!input.ok()) return take_({name, input.status()});
      const StreamedInput bundle{std::string(input->bytes()), Digest::Of(input->bytes())};
      return take_({name, std::make_shared<const StreamedInput>(bundle), options});
    });
  }

  absl::Status AddFile(const fs::path& path) {
    if (!entry_.settings->source.compiler.empty()) return AddCommands(path);
    const absl::StatusOr<Input> input = Input::Read(path, entry_.settings->source);
    return input.ok() ? Add(path.string(), std::string(input->bytes()))
                      : Add(path.string(), input.status());
  }

  absl::Status AddArchive(const fs::path& path) {
    std::ifstream archive(path, std::ios::binary);
    if (!archive) return Add(path.string(), absl::NotFoundError("cannot open it"));
    pipelines_.StartArchive(path.stem().string());
    absl::Status taken;
    const auto take_module = [&](const std::string& name, absl::StatusOr<std::string> module) {
      if (uint64_t hash = 0; module.ok() && absl::SimpleHexAtoi(name, &hash))
        taken = pipelines_.AddModule(hash, *module);
      if (taken.ok()) taken = Add(absl::StrCat(path.string(), "#", name), std::move(module));
      return taken;
    };
    const auto take_other = [&](uint32_t tag, uint64_t hash,
                                const absl::StatusOr<std::string_view>& payload) {
      const auto* const kind = std::ranges::find(kObjectKinds, tag, &ObjectKind::tag);
      if (tag == fossilize::kNoteTag || (kind != kObjectKinds.end() && IsPipeline(kind->kind)))
        ++found_;
      return taken = pipelines_.AddEntry(tag, hash, payload);
    };
    const absl::Status read = fossilize::ReadModules(archive, take_module, take_other);
    return read == taken ? taken : Add(path.string(), read);
  }

  absl::Status Add(const std::string& name, absl::StatusOr<std::string> bytes) {
    ++found_;
    if (!bytes.ok()) return take_({name, bytes.status()});
    const Digest digest = Digest::Of(*bytes);
    const auto input =
        std::make_shared<const StreamedInput>(StreamedInput{*std::move(bytes), digest});
    return entry_.permutations.ForEach([&](const std::vector<std::string>& defines) {
      StreamedShader shader{name, input, entry_.settings->options};
      for (const std::string& define : defines) {
        absl::StrAppend(&shader.name, " -D", define);
        shader.options.front_end.defines.push_back(define);
      }
      return take_(std::move(shader));
    });
  }

  const ManifestEntry& entry_;
  const std::function<absl::Status(StreamedShader)>& take_;
  PipelineImport& pipelines_;
  size_t found_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<ManifestEntry>> ReadManifests(const std::vector<std::string>& paths,
                                                         const ShaderSettings& settings) {
  const auto shared = std::make_shared<const ShaderSettings>(settings);
  std::vector<ManifestEntry> entries;
  for (const fs::path path : paths) {
    if (!HasExtension(path, ".json") || IsFolder(path)) {
      entries.push_back({{path}, shared});
      continue;
    }
    absl::StatusOr<std::string> bytes = source::ReadFile(path);
    auto listed = bytes.ok() ? ParseManifest(*std::move(bytes), path.parent_path(), settings)
                             : bytes.status();
    if (!listed.ok())
      return absl::InvalidArgumentError(
          absl::StrCat(path.string(), ": ", listed.status().message()));
    std::ranges::move(*listed, std::back_inserter(entries));
  }
  return entries;
}

absl::Status StreamShaders(const std::vector<ManifestEntry>& entries,
                           const std::function<absl::Status(StreamedShader)>& take,
                           PipelineImport& pipelines) {
  for (const ManifestEntry& entry : entries) {
    Streamer streamer(entry, take, pipelines);
    for (const fs::path& path : entry.paths) RETURN_IF_ERROR(streamer.AddPath(path));
  }
  return absl::OkStatus();
}

}  // namespace shadercache::cli
