#pragma once

#include "compiler/spirv/module.h"
#include "proto/source/bundle.h"

namespace shadercache::source {

/// Puts the text of each file that the module's debug information names in place of the text that
/// it was compiled from.
void EmbedSource(const Bundle& bundle, spirv::Module& module);

}  // namespace shadercache::source
