#include "server/workers/toolset.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "proto/command/bundle.h"

namespace shadercache {

std::string Toolset::FrontEndOf(const std::string& input) const {
  if (KindOf(input) != InputKind::kCommand) return FrontEndFor(KindOf(input));
  const auto compiler = CompilerFor(input);
  return compiler.ok() ? absl::HexStringToBytes((*compiler)->description().fingerprint()) : "";
}

absl::StatusOr<const internal::InstalledCompiler*> Toolset::CompilerFor(
    const std::string& command) const {
  const std::string identity = command::IdentityIn(command);
  if (identity.empty()) return command::Decode(command).status();
  for (const internal::InstalledCompiler& compiler : compilers) {
    if (compiler.description().identity() == identity) return &compiler;
  }
  return absl::FailedPreconditionError(absl::StrCat("the daemon does not have ", identity,
                                                    "; give it that version with --compiler"));
}

}  // namespace shadercache
