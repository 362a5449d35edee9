#pragma once

#include <cstdint>
#include <string>

#include "compiler/spirv/module.h"

namespace shadercache::prover {

/// What the prover assumes of an instruction.
enum class Semantics : uint8_t {
  kUnknown,
  kDeclaration,    ///< It stands before the functions.
  kIgnored,        ///< It has no meaning when the shader runs.
  kSpecial,        ///< The evaluator has a case for it.
  kComponentwise,  ///< A function of its operands, for each component of a vector alone.
  kArithmetic,     ///< A function of its operands.
  kPure,           ///< The same, which may also depend on the signedness of their types.
  kLookup,         ///< The same, which may be undefined behaviour for some operands.
  kDerivative,     ///< The same as pure, for the operands of a whole quad.
  kImageRead,      ///< A lookup that depends on the effects so far.
  kGroup,          ///< A function of the effects so far, and of all that run it together.
  kEffect,         ///< It happens in order with the other effects.
  kBarrier,        ///< An effect that depends on which invocations run it together.
  kEnd,            ///< An effect that ends the invocation.
};

struct Opcode {
  const char* name = nullptr;
  Semantics semantics = Semantics::kUnknown;
  /// The position of its one literal operand, if it has one.
  int8_t literal = -1;
  /// The position of its optional memory operands, if it has any.
  int8_t memory_operands = -1;
  /// Whether it has a result, or a result and its type, though the SPIR-V headers may not know.
  uint8_t result_words = 0;
};

/// Opcodes that are newer than the oldest SPIR-V headers that we build with.
namespace newer {
inline constexpr auto OpExtInstWithForwardRefs = static_cast<spv::Op>(4433);
inline constexpr auto OpTypeCooperativeMatrix = static_cast<spv::Op>(4456);
inline constexpr auto OpConstantCompositeReplicate = static_cast<spv::Op>(4461);
inline constexpr auto OpSpecConstantCompositeReplicate = static_cast<spv::Op>(4462);
inline constexpr auto OpCompositeConstructReplicate = static_cast<spv::Op>(4463);
}  // namespace newer

const Opcode& Lookup(uint32_t opcode);
/// "OpIAdd", or "opcode 4418" for one that the prover does not know.
std::string OpcodeName(uint32_t opcode);

/// For an instruction of GLSL.std.450.
Semantics GlslSemantics(uint32_t instruction);

}  // namespace shadercache::prover
