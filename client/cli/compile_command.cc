#include "client/cli/compile_files.h"
#include "client/cli/files.h"
#include "client/cli/text.h"
#include "proto/identity/input_kind.h"

namespace shadercache::cli {
namespace {

// A binary may be optimised in place.
bool WouldLoseInput(const Delivery& shader) {
  return KindOf(shader.input.bytes()) != KindOf(shader.artifact) &&
         shader.WasReadFrom(shader.task.output);
}

}  // namespace

int RunCompile(const Arguments& arguments) {
  Depfiles depfiles(arguments.depfile);
  const auto write = [&](const Delivery& shader) {
    if (WouldLoseInput(shader))
      return absl::FailedPreconditionError("its SPIR-V would replace it; name another output");
    depfiles.Add(shader.task.output, shader.Dependencies());
    return WriteAtomically(shader.task.output, shader.artifact);
  };
  const bool all_served = CompileFiles(arguments, arguments.out, write);
  const absl::Status written = depfiles.Write();
  if (!written.ok()) PrintError(std::string(written.message()));
  return all_served && written.ok() ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
