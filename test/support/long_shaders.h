#pragma once

#include <string>
#include <vector>

#include "compiler/spirv/module.h"

namespace shadercache::testing {

/// A kind of code, of which a fragment shader can have any amount.
struct Stanza {
  const char* name;
  /// GLSL, in which $0 is the stanza's number.
  const char* text;
};
const std::vector<Stanza>& Stanzas();

struct LongShader {
  spirv::Module reference;
  /// Inlined and in SSA form.
  spirv::Module candidate;
};
/// A hundred stanzas are about as much as a game's shader has.
LongShader Repeat(const Stanza& stanza, int times);

}  // namespace shadercache::testing
