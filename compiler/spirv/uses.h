#pragma once

#include <vector>

#include <absl/container/flat_hash_set.h>

#include "compiler/spirv/index.h"

namespace shadercache::spirv {

using IdSet = absl::flat_hash_set<Id>;

/// Whether operand `i` of an instruction inside a block is a value that it reads. An opcode that is
/// not known to take literals counts as taking none, so this may say yes too often, never too
/// seldom.
bool IsIdOperand(spv::Op op, size_t i);
Words IdOperands(const Instruction& instruction);

/// The position of an image instruction's mask of image operands, whether or not it has one.
/// 0 for other instructions.
size_t ImageOperandsPosition(spv::Op op);

bool IsAccessChain(spv::Op op);
bool IsAtomic(spv::Op op);
bool IsDepthComparison(spv::Op op);

/// The functions that can run from `entry`, itself first.
std::vector<const Function*> ReachableFunctions(const Index& index, Id entry);

/// Removes the declarations of `ids` from the globals, with their names, their decorations and
/// their places in entry points' interfaces.
void EraseGlobals(Module& module, const IdSet& ids);

/// Whether `op` names or decorates the id in its first operand.
bool IsAboutFirstOperand(spv::Op op);

}  // namespace shadercache::spirv
