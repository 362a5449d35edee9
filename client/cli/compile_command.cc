#include "client/cli/compile_files.h"
#include "client/cli/files.h"
#include "client/cli/output_format.h"
#include "client/cli/text.h"

namespace shadercache::cli {

int RunCompile(const Arguments& arguments) {
  Depfiles depfiles(arguments.depfile);
  const auto write = [&](const Delivery& shader) {
    depfiles.Add(shader.task.output.string(), shader.Dependencies());
    const absl::StatusOr<std::string> bytes = Formatted(arguments, shader.input, shader.artifact);
    return bytes.ok() ? WriteAtomically(shader.task.output, *bytes) : bytes.status();
  };
  const bool all_served = CompileFiles(arguments, OutputKind::kFilePerShader, write);
  const absl::Status written = depfiles.Write();
  if (!written.ok()) PrintError(std::string(written.message()));
  return all_served && written.ok() ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
