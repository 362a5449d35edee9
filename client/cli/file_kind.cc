#include "client/cli/file_kind.h"

#include <fstream>

#include <absl/strings/ascii.h>

#include "client/source/file_names.h"
#include "client/source/text_file.h"
#include "proto/source/directives.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

std::optional<InputKind> ByMagic(std::string_view start) {
  if (start.starts_with("\x03\x02\x23\x07") || start.starts_with("\x07\x23\x02\x03"))
    return InputKind::kSpirv;
  if (start.starts_with(kContainerMagic)) return InputKind::kContainer;
  return std::nullopt;
}

std::optional<InputKind> ByBinaryName(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".spv") return InputKind::kSpirv;
  if (extension == ".dxbc" || extension == ".dxil" || extension == ".cso")
    return InputKind::kContainer;
  return std::nullopt;
}

source::Directives DirectivesOf(std::string bytes) {
  return source::ScanDirectives(source::PlainText(std::move(bytes)).value_or(""));
}

}  // namespace

InputKind KindOfNamedFile(const fs::path& path, std::string_view bytes,
                          const SourceSettings& settings) {
  if (!settings.compiler.empty()) return InputKind::kCommand;
  if (const auto kind = ByMagic(bytes)) return *kind;
  // A bundle needs no gathering.
  if (KindOf(bytes) != InputKind::kSpirv) return InputKind::kSpirv;
  if (const auto kind = ByBinaryName(path)) return *kind;
  const source::NameHints hints = source::HintsOf(path);
  if (hints.language || hints.stage != 0 || settings.language != SHC_LANGUAGE_AUTOMATIC ||
      settings.stage != 0) {
    return InputKind::kSource;
  }
  const source::Directives found = DirectivesOf(std::string(bytes));
  return found.has_version || !found.stages.empty() ? InputKind::kSource : InputKind::kSpirv;
}

std::optional<InputKind> KindOfFoundFile(const fs::path& path, const SourceSettings& settings) {
  // macOS leaves one of these beside each file on a foreign disk.
  if (path.filename().string().starts_with("._")) return std::nullopt;
  if (!settings.compiler.empty()) {
    const bool has_stage = source::HintsOf(path).stage != 0;
    return has_stage ? std::optional(InputKind::kCommand) : std::nullopt;
  }
  // The output of a .spv file keeps its name whatever the file holds, so it is not opened here.
  if (ByBinaryName(path) == InputKind::kSpirv) return InputKind::kSpirv;
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), 4);
  if (const auto kind = ByMagic(start)) return kind;
  if (const auto kind = ByBinaryName(path)) return kind;
  const source::NameHints hints = source::HintsOf(path);
  const auto has_stage = [&] {
    return settings.stage != 0 || !DirectivesOf(source::ReadFile(path).value_or("")).stages.empty();
  };
  if (hints.stage != 0 || (hints.language && has_stage())) return InputKind::kSource;
  return std::nullopt;
}

}  // namespace shadercache::cli
