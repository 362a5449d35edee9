#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "storage/pack/format.h"
#include "storage/platform.h"

struct ZSTD_DDict_s;

namespace shadercache::pack {

enum class OpenError { kUnreadable, kNotAPack, kNewerVersion, kDamaged };

/// For people: "it is not a shader pack".
const char* Describe(OpenError error);

/// Reads the shaders that a game ships with. It needs only zstd and zlib. Opening reads the header
/// alone, and whatever else is damaged is found when it is used, and never served. Thread-safe.
/// The file must not change while it is open; replace it by renaming.
class Reader {
 public:
  static std::variant<std::unique_ptr<Reader>, OpenError> Open(const std::filesystem::path& path);
  ~Reader();

  /// Entries are numbered from 0.
  uint32_t size() const { return entries_.size(); }
  bool compressed() const { return header_.compressed != 0; }
  /// Whether the header says that all shaders were proved.
  bool proved() const { return header_.proved != 0; }
  uint16_t journal_loss_id() const { return header_.journal_loss_id; }
  /// The first half of an entry's request id.
  const ShortId& id(uint32_t entry) const { return entries_[entry].id; }
  /// The 32 bytes of the toolchain's fingerprint.
  std::string_view fingerprint() const {
    return {header_.fingerprint.data(), header_.fingerprint.size()};
  }

  /// `request_id` has 32 bytes. Both functions return nothing if the pack has no such shader.
  std::optional<uint32_t> FindById(std::string_view request_id) const;
  std::optional<uint32_t> FindByName(std::string_view name) const;

  /// An entry's shader, aligned to 4 bytes. A plain pack's shader is not copied, and lasts as long
  /// as the reader. A compressed pack's is unpacked into `buffer`. Returns nothing if the shader is
  /// damaged.
  std::optional<std::string_view> Read(uint32_t entry, std::string& buffer) const;

  /// Every name, with its entry. Empty if the list is damaged.
  std::optional<std::map<std::string, uint32_t>> Names() const;

 private:
  Reader(std::unique_ptr<platform::MappedFile> file, const Header& header);
  bool Unpack(std::string_view frame, std::string& buffer) const;

  const std::unique_ptr<platform::MappedFile> file_;
  const Header header_;
  std::span<const Entry> entries_;
  std::span<const NameSlot> names_;
  std::string_view name_list_;
  std::string_view dictionary_bytes_;
  // Which plain shaders have matched their checksums, so that only the first read pays for that.
  mutable std::vector<std::atomic<bool>> checked_;
  mutable std::once_flag dictionary_made_;
  mutable ZSTD_DDict_s* dictionary_ = nullptr;
};

}  // namespace shadercache::pack
