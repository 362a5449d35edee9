#pragma once

#include <functional>
#include <istream>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "storage/fossilize_format.h"

namespace shadercache::fossilize {

/// Gets a module's hash as 16 hex digits, and its SPIR-V or why that is lost. Damage that leaves no
/// hash to name it by is called "byte-N", after its offset in the archive.
using Visit =
    std::function<absl::Status(const std::string& name, absl::StatusOr<std::string> module)>;

/// Gets an entry that is no module, or why it is lost. The entries of Fossilize's whitelists and
/// last-use files only name something, and have `kNoteTag`.
using VisitOther = std::function<absl::Status(uint32_t tag, uint64_t hash,
                                              const absl::StatusOr<std::string_view>& payload)>;
inline constexpr uint32_t kNoteTag = UINT32_MAX;

/// Reads the shader modules of one of Steam's .foz archives, one at a time, until `visit` fails.
/// Safe on any bytes, and never seeks. Damage that may have cost a module is given to `visit`, and
/// reading goes on at the next entry. A last entry that is only cut off is passed over, since
/// captures often end so.
///
/// Returns InvalidArgument if the file is not an archive, Unimplemented for another version, and
/// Unavailable after an I/O error.
absl::Status ReadModules(std::istream& archive, const Visit& visit,
                         const VisitOther& visit_other = {});

}  // namespace shadercache::fossilize
