#pragma once

#include "client/cli/commands.h"
#include "client/cli/output_set.h"
#include "client/cli/work_list.h"

namespace shadercache::cli {

/// What a run writes besides its depfiles.
enum class OutputKind { kFilePerShader, kPack };

/// Finds an input of `compile` or `pack` that the run would overwrite: a shader, a file that one
/// includes, or a token or certificate. A binary may be replaced by its own optimised version.
/// May fill in `FileTask::preloaded`.
std::optional<OverwrittenInput> FindOverwrittenInput(const Arguments& arguments, OutputKind kind,
                                                     WorkList& work);

}  // namespace shadercache::cli
