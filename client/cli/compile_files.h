#pragma once

#include "client/cli/commands.h"
#include "client/cli/work_list.h"

namespace shadercache::cli {

/// Does something with a file's artifact. It is called from several threads.
using Deliver =
    std::function<absl::Status(const FileJob& job, const Digest& input, std::string_view artifact)>;

/// Has every file of the list compiled and delivered, and reports on each as `arguments` asks.
/// Returns whether none failed.
bool CompileFiles(const Arguments& arguments, WorkList work, const Deliver& deliver);

}  // namespace shadercache::cli
