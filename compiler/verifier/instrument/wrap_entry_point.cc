#include "compiler/verifier/instrument/wrap_entry_point.h"

#include <algorithm>

#include "compiler/verifier/instrument/cell_transfer.h"
#include "compiler/verifier/instrument/privatize.h"
#include "compiler/verifier/instrument/rehost.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

// The made-up launch of a ray-tracing stage. Each trial runs a quarter of its rows.
constexpr uint32_t kLaunchWidth = 32;
constexpr uint32_t kLaunchRows = 8;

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
      // A patch's barrier must now order workgroup memory.
      if (instruction.op == spv::OpControlBarrier &&
          plan_.model == spv::ExecutionModelTessellationControl) {
        instruction.operands = BarrierOperands();
      }
      return false;
    });
    Rehost(builder_, plan_, AddMain());
  }

 private:
  // The invocation's place; `group` and `local` only in a wrapped stage.
  struct Position {
    Id slot = 0;
    Id group = 0;
    Id local = 0;
  };

  spirv::Words BarrierOperands() {
    const Id scope = builder_.UintConstant(spv::ScopeWorkgroup);
    return {scope, scope,
            builder_.UintConstant(spv::MemorySemanticsAcquireReleaseMask |
                                  spv::MemorySemanticsWorkgroupMemoryMask)};
  }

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

  Position Locate(Emitter& code) {
    const Id uint = builder_.Uint();
    const auto linear = [&](Id row, uint32_t width, Id column) {
      return code.Value(spv::OpIAdd, uint, {code.WithConstant(spv::OpIMul, row, width), column});
    };
    if (plan_.host == Host::kVertex) {
      return {code.WithConstant(spv::OpUMod, LoadBuiltIn(code, spv::BuiltInVertexIndex, uint),
                                kInvocations)};
    }
    if (plan_.host == Host::kFragment) {
      const Id position =
          LoadBuiltIn(code, spv::BuiltInFragCoord, builder_.Vector(builder_.Float(), 4));
      const auto pixel = [&](uint32_t axis) {
        const Id coordinate =
            code.Value(spv::OpCompositeExtract, builder_.Float(), {position, axis});
        return code.WithConstant(spv::OpUMod, code.Value(spv::OpConvertFToU, uint, {coordinate}),
                                 kSide);
      };
      const Id row = pixel(1);
      return {linear(row, kSide, pixel(0))};
    }
    if (plan_.cells.empty() && !plan_.wrapped()) return {builder_.UintConstant(0)};
    const Id groups = LoadBuiltIn(code, spv::BuiltInWorkgroupId, builder_.Vector(uint, 3));
    const Id row = code.Value(spv::OpCompositeExtract, uint, {groups, 1});
    const Id group = linear(row, std::max(kSide / plan_.workgroup_size[0], 1U),
                            code.Value(spv::OpCompositeExtract, uint, {groups, 0}));
    const Id local = LoadBuiltIn(code, spv::BuiltInLocalInvocationIndex, uint);
    return {
        code.WithConstant(spv::OpUMod, linear(group, plan_.group_size(), local), plan_.invocations),
        group, local};
  }

  // Made-up values for these would have invocations write over one another.
  void SetPositions(Emitter& code, const Position& position) {
    const Id uint = builder_.Uint();
    const auto constant = [&](uint32_t value) { return builder_.UintConstant(value); };
    for (const StageVariable& variable : variables_) {
      if (variable.role != Role::kScratch || !variable.built_in) continue;
      spirv::Words cell = {position.local, constant(0), constant(0), constant(0)};
      if (variable.built_in == spv::BuiltInLaunchIdKHR) {
        const Id quarter =
            code.WithConstant(spv::OpBitwiseAnd, harness_.Variation(code), kTrialBits);
        cell[0] = code.WithConstant(spv::OpUMod, position.slot, kLaunchWidth);
        cell[1] = code.Value(spv::OpIAdd, uint,
                             {code.WithConstant(spv::OpUDiv, position.slot, kLaunchWidth),
                              code.WithConstant(spv::OpIMul, quarter, kLaunchRows)});
      } else if (variable.built_in == spv::BuiltInLaunchSizeKHR) {
        cell = {constant(kLaunchWidth), constant(4 * kLaunchRows + 1), constant(1), constant(0)};
      }
      const Id words = code.Value(spv::OpCompositeConstruct, builder_.Vector(uint, 4), cell);
      code.Do(spv::OpStore, {variable.variable,
                             CellTransfer(index_, harness_, code).FromCell(words, variable.type)});
    }
  }

  void Transfer(Emitter& code, Id element, bool shared, bool filling) {
    CellTransfer transfer(index_, harness_, code);
    for (const StageVariable& variable : variables_) {
      if (variable.role == Role::kScratch || variable.shared != shared) continue;
      // Workgroup memory takes no initializer, so shared outputs get `kUnwritten` from the state.
      if (variable.role == (filling ? Role::kOutput : Role::kInput) && !(shared && filling))
        continue;
      const Id skipped = code.WithConstant(spv::OpIMul, element, CountCells(index_, variable.type));
      const Id cell = code.WithConstant(spv::OpIAdd, skipped, plan_.cells.at(variable.key));
      const CellTransfer::Place place{variable.variable, variable.type, variable.new_storage()};
      filling ? transfer.Fill(place, cell) : transfer.Capture(place, cell);
    }
  }

  // The first invocation does it for its group.
  void TransferShared(Emitter& code, const Position& position, bool filling) {
    if (std::ranges::none_of(variables_, &StageVariable::shared)) return;
    if (!filling) code.Do(spv::OpControlBarrier, BarrierOperands());
    const Id first = builder_.NewId();
    const Id merge = builder_.NewId();
    const Id is_first =
        code.Value(spv::OpIEqual, builder_.Bool(), {position.local, builder_.UintConstant(0)});
    code.Do(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
    code.Do(spv::OpBranchConditional, {is_first, first, merge});
    code.Add({.op = spv::OpLabel, .id = first});
    Transfer(code, position.group, /*shared=*/true, filling);
    code.Do(spv::OpBranch, {merge});
    code.Add({.op = spv::OpLabel, .id = merge});
    if (filling) code.Do(spv::OpControlBarrier, BarrierOperands());
  }

  Id AddMain() {
    std::vector<Instruction> instructions;
    Emitter code(builder_, instructions);
    const Id nothing = builder_.Void();
    const Id main = code.Value(spv::OpFunction, nothing,
                               {0, builder_.Declare(spv::OpTypeFunction, 0, {nothing})});
    code.Value(spv::OpLabel, 0);
    const Position position = Locate(code);
    harness_.Prepare(code, position.slot);
    SetPositions(code, position);
    Transfer(code, position.slot, /*shared=*/false, /*filling=*/true);
    TransferShared(code, position, /*filling=*/true);
    code.Value(spv::OpFunctionCall, nothing, {index_.entry_points().front().function});
    TransferShared(code, position, /*filling=*/false);
    Transfer(code, position.slot, /*shared=*/false, /*filling=*/false);
    if (plan_.finished.size != 0) {
      const Id zero = builder_.UintConstant(0);
      const Id derivatives = code.Value(spv::OpLoad, builder_.Uint(), {harness_.Derivatives()});
      const Id end = code.Value(spv::OpCompositeConstruct, harness_.cell_type(),
                                {builder_.UintConstant(1), derivatives, zero, zero});
      harness_.StoreCell(
          code, code.WithConstant(spv::OpIAdd, position.slot, plan_.finished.offset / kCellBytes),
          end);
    }
    harness_.PublishMarks(code);
    code.Do(spv::OpReturn);
    code.Do(spv::OpFunctionEnd);
    for (Instruction& instruction : instructions) builder_.module().Append(std::move(instruction));
    return main;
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
