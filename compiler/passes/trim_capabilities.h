#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Drops the capabilities that a module declares and does not use, and the extensions that only
/// they needed. Each would rule out the devices that lack it.
///
/// It knows those that DXC declares in every module, and those of scalar types, which dead code
/// leaves behind. Any other stays, as does one that the module may use in a way that is not known
/// here. What a dropped capability declared implicitly is declared in its place.
///
/// Safe on a module that has not been validated, or that the toolchain cannot read. Idempotent.
/// Returns whether it changed anything.
bool TrimCapabilities(spirv::Module& module);

/// Whether the module starts as DXC's do before they are legalized, with capabilities that it
/// counts on a later step to take out. No driver is meant to see such a module.
bool DeclaresOnSpeculation(const spirv::Module& module);

}  // namespace shadercache::passes
