#pragma once

#include "client/cli/commands.h"
#include "client/cli/work_list.h"

namespace shadercache::cli {

/// Does something with a file's artifact. It is called from several threads.
using Deliver = std::function<absl::Status(const FileJob& job, const std::string& input,
                                           const std::string& artifact)>;

/// Has every file of the list compiled and delivered, and reports on each as `arguments` asks.
/// Returns whether none failed.
bool CompileFiles(const Client& client, const Arguments& arguments, WorkList work,
                  const Deliver& deliver);

}  // namespace shadercache::cli
