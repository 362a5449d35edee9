#include "compiler/toolchain/toolchain.h"

#include <absl/strings/str_cat.h>

namespace shadercache {

absl::Status Blame(const char* tool, const absl::Status& status) {
  return {status.code(), absl::StrCat(tool, " ", status.message())};
}

absl::Status BadPass(const std::string& complaint) {
  constexpr char kUnknown[] = "Unknown flag '--";
  const size_t at = complaint.find(kUnknown);
  if (at == std::string::npos) return absl::InvalidArgumentError(complaint);
  const size_t name = at + sizeof(kUnknown) - 1;
  return absl::NotFoundError(absl::StrCat("the toolchain has no pass named ",
                                          complaint.substr(name, complaint.find('\'', name) - name),
                                          "; \"spirv-opt --help\" lists them"));
}

}  // namespace shadercache
