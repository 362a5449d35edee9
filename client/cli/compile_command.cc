#include "client/cli/compile_files.h"
#include "client/cli/files.h"

namespace shadercache::cli {

int RunCompile(const Arguments& arguments) {
  const auto write = [](const FileJob& job, const Digest& /*input*/, std::string_view artifact) {
    return WriteAtomically(job.output, artifact);
  };
  return CompileFiles(arguments, ListWork(arguments.paths, arguments.out), write) ? 0
                                                                                  : kExitFailure;
}

}  // namespace shadercache::cli
