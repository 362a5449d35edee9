#include "compiler/verifier/instrument/unwind_calls.h"

#include <algorithm>

namespace shadercache::verifier {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;

void RenamePredecessor(spirv::Function& function, Id from, Id to) {
  for (Block& block : function.blocks) {
    for (Instruction& phi : block.body) {
      if (phi.op == spv::OpPhi) std::ranges::replace(phi.operands, from, to);
    }
  }
}

// Ends block `number` before its instruction `position` with the check. The rest follows two blocks
// on.
void SplitAndCheck(spirv::Builder& builder, spirv::Function& function, size_t number,
                   size_t position, Id ended) {
  Block& head = function.blocks[number];
  const Block leave{builder.NewId(), {AnyReturn(builder, function.return_type())}};
  const Block rest{builder.NewId(), {head.body.begin() + position, head.body.end()}};
  head.body.resize(position);
  spirv::Emitter code(builder, head.body);
  const Id has_ended = code.Value(spv::OpLoad, builder.Bool(), {ended});
  code.Do(spv::OpSelectionMerge, {rest.label, spv::SelectionControlMaskNone});
  code.Do(spv::OpBranchConditional, {has_ended, leave.label, rest.label});
  RenamePredecessor(function, head.label, rest.label);
  function.blocks.insert(function.blocks.begin() + number + 1, {leave, rest});
}

}  // namespace

Instruction AnyReturn(spirv::Builder& builder, Id return_type) {
  if (return_type == builder.Void()) return {spv::OpReturn};
  return {spv::OpReturnValue, 0, 0, {builder.Declare(spv::OpUndef, return_type)}};
}

void UnwindCalls(spirv::Builder& builder, spirv::IdSet functions, Id ended) {
  const auto may_end = [&](const Instruction& call) {
    return call.op == spv::OpFunctionCall && functions.contains(call[0]);
  };
  for (size_t known = 0; std::exchange(known, functions.size()) != functions.size();) {
    for (const spirv::Function& function : builder.module().functions) {
      for (const Block& block : function.blocks) {
        if (std::ranges::any_of(block.body, may_end)) functions.insert(function.id());
      }
    }
  }
  for (spirv::Function& function : builder.module().functions) {
    for (size_t number = 0; number < function.blocks.size(); ++number) {
      const std::vector<Instruction>& body = function.blocks[number].body;
      const auto call = std::ranges::find_if(body, may_end);
      if (call != body.end())
        SplitAndCheck(builder, function, number, call + 1 - body.begin(), ended);
    }
  }
}

}  // namespace shadercache::verifier
