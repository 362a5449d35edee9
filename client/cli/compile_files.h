#pragma once

#include "client/cli/commands.h"
#include "client/cli/overwrite_check.h"
#include "client/cli/work_list.h"

namespace shadercache::cli {

struct Delivery {
  /// The paths that a depfile lists.
  std::vector<std::string> Dependencies() const;

  const FileTask& task;
  const Input& input;
  Digest input_digest;
  std::string_view artifact;
  v1::Verdict verdict;
};

/// Writes or collects one file's artifact. It is called from several threads.
using Deliver = std::function<absl::Status(const Delivery& shader)>;

/// Has every shader that `arguments` names compiled and delivered, and reports on each. Returns
/// whether none failed. Delivers nothing if the run would overwrite one of its inputs. For a pack,
/// each task's output is a path below the pack's, as if that were a folder.
bool CompileFiles(const Arguments& arguments, OutputKind kind, const Deliver& deliver);

}  // namespace shadercache::cli
