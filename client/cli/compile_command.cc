#include "client/cli/compile_files.h"
#include "client/cli/files.h"

namespace shadercache::cli {

int RunCompile(const Client& client, const Arguments& arguments) {
  const auto write = [](const FileJob& job, const std::string& /*input*/,
                        const std::string& artifact) {
    return WriteAtomically(job.output, artifact);
  };
  return CompileFiles(client, arguments, ListWork(arguments.paths, arguments.out), write)
             ? 0
             : kExitFailure;
}

}  // namespace shadercache::cli
