#pragma once

#include "compiler/spirv/index.h"

namespace shadercache::spirv {

/// What ties an instruction to its place.
enum class Effect {
  /// Its result follows from its operands, and from memory that is declared read-only.
  kNone,
  /// The same, but it waits for a texture: a sample, a gather or a fetch.
  kSamples,
  /// It must stay where it is, but changes nothing that a sample could see or that decides who runs
  /// it: a phi, a branch, a read of changing memory, a write to the invocation's own.
  kLocal,
  /// Anything else, and whatever is unknown.
  kAny,
};

/// For an instruction inside a block. Safe on a module that has not been validated.
Effect EffectOf(const Index& index, const Instruction& instruction);

}  // namespace shadercache::spirv
