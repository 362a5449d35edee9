#pragma once

#include <functional>
#include <string>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

// For the tests of passes.

namespace shadercache::testing {

/// Assembly with no indentation, and with its numbered ids counted from 1 as they first appear.
std::string Tidied(const std::string& assembly);
/// The module's functions in that form, to hold against a golden text.
std::string CodeOf(const spirv::Module& module);

/// What the linked validator says under the loosest rules; empty if it is content.
std::string Complaint(const spirv::Module& module);

/// After passes of the linked library.
spirv::Module After(const Passes& passes, const std::string& module);
/// With values in place of variables, and nothing else changed.
spirv::Module InSsaForm(const std::string& module);

/// Inside a property: GLSL statements with ifs, switches and both kinds of loop nested in any
/// order, with breaks and continues. They are steered by a `uint x`, and the rest are made by
/// `leaf`.
std::string NestedStatements(int depth, const std::function<std::string()>& leaf);

}  // namespace shadercache::testing
