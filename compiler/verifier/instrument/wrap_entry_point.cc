#include "compiler/verifier/instrument/wrap_entry_point.h"

#include <algorithm>

#include "compiler/verifier/instrument/cell_transfer.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/instrument/privatize.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

// These speak of outputs that are private now.
bool IsAboutOutputs(uint32_t mode) {
  return mode == spv::ExecutionModeDepthReplacing || mode == spv::ExecutionModeDepthGreater ||
         mode == spv::ExecutionModeDepthLess || mode == spv::ExecutionModeDepthUnchanged ||
         mode == spv::ExecutionModeStencilRefReplacingEXT || mode == spv::ExecutionModeXfb;
}

bool EndsInvocation(spv::Op op) {
  return op == spv::OpKill || op == spv::OpTerminateInvocation ||
         op == spv::OpDemoteToHelperInvocation;
}

class Wrapper {
 public:
  Wrapper(const spirv::Index& index, Harness& harness)
      : index_(index),
        harness_(harness),
        builder_(harness.builder()),
        plan_(harness.plan()),
        variables_(FindStageVariables(index)) {}

  void Run() {
    Privatize(index_, builder_, variables_);
    RewriteInstructions(builder_, [&](Instruction& instruction, Emitter& code) {
      if (EndsInvocation(instruction.op)) harness_.PublishMarks(code);
      return false;
    });
    PointEntryAt(AddMain());
    RelistInterface(builder_.module());
  }

 private:
  // The module's own variable if it has one, since a built-in may be declared only once.
  Id LoadBuiltIn(Emitter& code, spv::BuiltIn built_in, Id type) {
    for (const Id variable : FindVariables(index_.module(), spv::StorageClassInput)) {
      if (index_.Decoration(variable, spv::DecorationBuiltIn) != built_in) continue;
      const Id value = code.Value(spv::OpLoad, index_.Pointee(variable), {variable});
      return index_.Pointee(variable) == type ? value : code.Value(spv::OpBitcast, type, {value});
    }
    const Id variable = builder_.Variable(spv::StorageClassInput, type);
    builder_.Decorate(variable, spv::DecorationBuiltIn, {built_in});
    return code.Value(spv::OpLoad, type, {variable});
  }

  // The invocation's number, below `kInvocations`.
  Id Slot(Emitter& code) {
    const Id uint = builder_.Uint();
    if (plan_.host == Host::kVertex) return LoadBuiltIn(code, spv::BuiltInVertexIndex, uint);
    const Id position =
        LoadBuiltIn(code, spv::BuiltInFragCoord, builder_.Vector(builder_.Float(), 4));
    const auto pixel = [&](uint32_t axis) {
      return code.Value(spv::OpConvertFToU, uint,
                        {code.Value(spv::OpCompositeExtract, builder_.Float(), {position, axis})});
    };
    const Id row = code.WithConstant(spv::OpIMul, pixel(1), kSide);
    return code.Value(spv::OpIAdd, uint, {row, pixel(0)});
  }

  void Transfer(Emitter& code, Id slot, bool outputs) {
    CellTransfer transfer(index_, harness_, code);
    for (const StageVariable& variable : variables_) {
      if (variable.is_output != outputs) continue;
      const Id skipped = code.WithConstant(spv::OpIMul, slot, CountCells(index_, variable.type));
      const Id cell = code.WithConstant(spv::OpIAdd, skipped, plan_.cells.at(variable.key));
      const CellTransfer::Place place{variable.variable, variable.type, spv::StorageClassPrivate};
      outputs ? transfer.Capture(place, cell) : transfer.Fill(place, cell);
    }
  }

  Id AddMain() {
    std::vector<Instruction> instructions;
    Emitter code(builder_, instructions);
    const Id nothing = builder_.Void();
    const Id main = code.Value(spv::OpFunction, nothing,
                               {0, builder_.Declare(spv::OpTypeFunction, 0, {nothing})});
    code.Value(spv::OpLabel, 0);
    harness_.Prepare(code);
    const Id slot = plan_.host == Host::kCompute ? 0 : Slot(code);
    Transfer(code, slot, false);
    code.Value(spv::OpFunctionCall, nothing, {index_.entry_points().front().function});
    Transfer(code, slot, true);
    if (plan_.finished.size != 0) {
      const Id one = builder_.UintConstant(1);
      harness_.StoreCell(
          code, code.WithConstant(spv::OpIAdd, slot, plan_.finished.offset / kCellBytes),
          builder_.Declare(spv::OpConstantComposite, harness_.cell_type(), {one, one, one, one}));
    }
    harness_.PublishMarks(code);
    code.Do(spv::OpReturn);
    code.Do(spv::OpFunctionEnd);
    for (Instruction& instruction : instructions) builder_.module().Append(std::move(instruction));
    return main;
  }

  void PointEntryAt(Id main) {
    std::vector<Instruction>& globals = builder_.module().globals;
    std::erase_if(globals, [](const Instruction& global) {
      return global.op == spv::OpExecutionMode && IsAboutOutputs(global[1]);
    });
    for (Instruction& global : globals) {
      if (global.op == spv::OpEntryPoint) global.operands[1] = main;
      if (global.op == spv::OpExecutionMode || global.op == spv::OpExecutionModeId) {
        global.operands[0] = main;
      }
    }
  }

  const spirv::Index& index_;
  Harness& harness_;
  spirv::Builder& builder_;
  const Plan& plan_;
  const std::vector<StageVariable> variables_;
};

}  // namespace

void WrapEntryPoint(const spirv::Index& index, Harness& harness) { Wrapper(index, harness).Run(); }

}  // namespace shadercache::verifier
