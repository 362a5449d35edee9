#pragma once

#include "client/cli/commands.h"
#include "client/cli/work_list.h"

namespace shadercache::cli {

struct Delivery {
  /// For a depfile.
  std::vector<std::string> Dependencies() const;
  /// Whether that is its file, or one that it includes.
  bool WasReadFrom(const std::filesystem::path& file) const;

  const FileTask& task;
  const Input& input;
  Digest input_digest;
  std::string_view artifact;
  /// False for a daemon of version 0.1, whose verdicts rest on no proof.
  bool has_evidence;
};

/// Writes or collects one file's artifact. It is called from several threads.
using Deliver = std::function<absl::Status(const Delivery& shader)>;

/// Has every shader that `arguments` names compiled and delivered, as for an output of `out`, and
/// reports on each. Returns whether none failed.
bool CompileFiles(const Arguments& arguments, const std::filesystem::path& out,
                  const Deliver& deliver);

}  // namespace shadercache::cli
