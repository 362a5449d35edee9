#include "compiler/verifier/instrument/replace_stage_calls.h"

#include <algorithm>
#include <map>

#include "compiler/spirv/uses.h"
#include "compiler/verifier/instrument/cell_transfer.h"
#include "compiler/verifier/instrument/unwind_calls.h"
#include "compiler/verifier/plan/fields.h"
#include "compiler/verifier/plan/stage_calls.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

// Only their types change, so that the code which hands them around can stay as it is.
void DemoteRayHandles(const spirv::Index& index, spirv::Builder& builder) {
  std::vector<Instruction>& globals = builder.module().globals;
  const auto is_scene = [&](Id type) {
    return index[index.StripArrays(type)].op == spv::OpTypeAccelerationStructureKHR;
  };
  spirv::IdSet scenes;
  for (Instruction& global : globals) {
    if (global.op == spv::OpTypeAccelerationStructureKHR || global.op == spv::OpTypeRayQueryKHR) {
      global.op = spv::OpTypeStruct;
    } else if (global.op == spv::OpTypePointer && is_scene(global[1])) {
      global.operands[0] = spv::StorageClassPrivate;
    } else if (global.op == spv::OpVariable && is_scene(index.Pointee(global.id))) {
      global.operands[0] = spv::StorageClassPrivate;
      scenes.insert(global.id);
    }
  }
  std::erase_if(globals, [&](const Instruction& global) {
    return global.op == spv::OpDecorate && scenes.contains(global[0]);
  });
  ForEachInBlocks(builder.module(), [](Instruction& instruction) {
    if (instruction.op == spv::OpConvertUToAccelerationStructureKHR)
      instruction = {spv::OpUndef, instruction.type, instruction.id};
  });
}

class Replacer {
 public:
  Replacer(const spirv::Index& index, Harness& harness)
      : index_(index), harness_(harness), builder_(harness.builder()) {}

  void Replace(const StageCall& call, const Instruction& instruction, Emitter& code) {
    std::vector<Id> signature = {instruction.type != 0 ? instruction.type : builder_.Void()};
    spirv::Words operands = {0};
    for (const Id argument : call.arguments) {
      const bool is_scene = index_.TypeOf(argument).op == spv::OpTypeAccelerationStructureKHR;
      operands.push_back(is_scene ? builder_.UintConstant(SceneNumber(argument)) : argument);
      signature.push_back(is_scene ? builder_.Uint() : index_[argument].type);
    }
    std::vector<Id> identity = signature;
    for (const StageVariable& variable : call.captured) identity.push_back(variable.variable);
    Id& function = functions_[{call.key, identity}];
    if (function == 0) function = Generate(call, instruction.op, signature);
    operands[0] = function;
    code.Add({spv::OpFunctionCall, signature[0],
              instruction.id != 0 ? instruction.id : builder_.NewId(), operands});
  }

  void Finish() {
    for (Instruction& instruction : generated_) builder_.module().Append(std::move(instruction));
  }

 private:
  // Which binding an acceleration structure is from. Where the module has only one, that is 0,
  // since a function that is handed it cannot tell.
  uint32_t SceneNumber(Id value) const {
    const std::vector<Binding>& bindings = harness_.plan().bindings;
    if (std::ranges::count(bindings, v1::DESCRIPTOR_KIND_ACCELERATION_STRUCTURE, &Binding::kind) <
        2)
      return 0;
    while (index_[value].op == spv::OpLoad || spirv::IsAccessChain(index_[value].op))
      value = index_[value][0];
    return index_.Decoration(value, spv::DecorationBinding).value_or(0);
  }

  Id Counter(const std::string& name) {
    Id& counter = counters_[name];
    if (counter == 0)
      counter =
          builder_.Variable(spv::StorageClassPrivate, builder_.Uint(), builder_.UintConstant(0));
    return counter;
  }

  // Returns the count before.
  Id Count(Emitter& code, const std::string& name, uint32_t step) {
    const Id before = code.Value(spv::OpLoad, builder_.Uint(), {Counter(name)});
    code.Do(spv::OpStore, {Counter(name), code.WithConstant(spv::OpIAdd, before, step)});
    return before;
  }

  // The first cell of this invocation's `number`th element, of `length` that wrap around.
  Id ElementCell(Emitter& code, const std::string& key, Id number, uint32_t length,
                 uint32_t cells) {
    const Id first = code.WithConstant(spv::OpIMul, harness_.Slot(code), length);
    const Id element = code.Value(spv::OpIAdd, builder_.Uint(),
                                  {first, code.WithConstant(spv::OpUMod, number, length)});
    return code.WithConstant(spv::OpIAdd, code.WithConstant(spv::OpIMul, element, cells),
                             harness_.plan().cells.at(key));
  }

  void Record(Emitter& code, const StageCall& call, Id number, Id order,
              const std::vector<Id>& parameters, const std::vector<Id>& signature) {
    uint32_t cells = 1;
    for (const Id type : call.RecordTypes(index_)) cells += CountCells(index_, type);
    Id cell = ElementCell(code, call.key, number, StageCall::kRecords, cells);
    harness_.StoreCell(
        code, cell,
        code.Value(spv::OpCompositeConstruct, harness_.cell_type(), spirv::Words(4, order)));
    cell = code.WithConstant(spv::OpIAdd, cell, 1);
    CellTransfer transfer(index_, harness_, code);
    for (size_t i = 0; i < parameters.size(); ++i) {
      transfer.CaptureValue(parameters[i], signature[i + 1], cell);
      cell = code.WithConstant(spv::OpIAdd, cell, 1);
    }
    for (const StageVariable& variable : call.captured) {
      transfer.Capture({variable.variable, variable.type, variable.new_storage()}, cell);
      cell = code.WithConstant(spv::OpIAdd, cell, CountCells(index_, variable.type));
    }
  }

  Id Generate(const StageCall& call, spv::Op op, const std::vector<Id>& signature) {
    Emitter code(builder_, generated_);
    const Id result_type = signature[0];
    const Id function = code.Value(
        spv::OpFunction, result_type,
        {0, builder_.Declare(spv::OpTypeFunction, 0, {signature.begin(), signature.end()})});
    std::vector<Id> parameters;
    for (size_t i = 1; i < signature.size(); ++i)
      parameters.push_back(code.Value(spv::OpFunctionParameter, signature[i]));
    code.Value(spv::OpLabel, 0);
    // A pure call gives the same answer until the next call that is not.
    const Id order = Count(code, "", call.pure ? 0 : 1);
    const Id number = call.pure ? order : Count(code, call.key, 1);
    if (!call.pure) Record(code, call, number, order, parameters, signature);

    const bool has_result = result_type != builder_.Void();
    Id reply = 0;
    if (call.reply_type != 0) {
      reply = has_result ? builder_.Variable(spv::StorageClassPrivate, result_type)
                         : call.captured.front().variable;
      CellTransfer(index_, harness_, code)
          .Fill({reply, call.reply_type, spv::StorageClassPrivate},
                ElementCell(code, call.reply_key(), number, StageCall::kReplies,
                            CountCells(index_, call.reply_type)));
    }
    if (has_result) {
      Id result = code.Value(spv::OpLoad, result_type, {reply});
      if (op == spv::OpRayQueryProceedKHR) {
        // Every traversal must end.
        const Id left = code.WithConstant(spv::OpUMod, code.WithConstant(spv::OpIAdd, number, 1),
                                          StageCall::kReplies);
        result = code.Value(
            spv::OpLogicalAnd, result_type,
            {result, code.Value(spv::OpINotEqual, result_type, {left, builder_.UintConstant(0)})});
      }
      code.Do(spv::OpReturnValue, {result});
    } else {
      code.Do(spv::OpReturn);
    }
    code.Do(spv::OpFunctionEnd);
    return function;
  }

  const spirv::Index& index_;
  Harness& harness_;
  spirv::Builder& builder_;
  std::map<std::pair<std::string, std::vector<Id>>, Id> functions_;
  std::map<std::string, Id> counters_;
  std::vector<Instruction> generated_;
};

}  // namespace

void ReplaceStageCalls(const spirv::Index& index, Harness& harness) {
  const std::vector<StageVariable> variables = FindStageVariables(index);
  spirv::Builder& builder = harness.builder();
  DemoteRayHandles(index, builder);
  const Id ended =
      builder.Variable(spv::StorageClassPrivate, builder.Bool(), builder.Null(builder.Bool()));
  spirv::IdSet ending_functions;
  Replacer replacer(index, harness);
  for (spirv::Function& function : builder.module().functions) {
    RewriteInstructions(builder, function, [&](const Instruction& instruction, Emitter& code) {
      const std::optional<StageCall> call = AsStageCall(index, instruction, variables);
      if (!call) return false;
      replacer.Replace(*call, instruction, code);
      if (call->ends_invocation) {
        code.Do(spv::OpStore, {ended, builder.Declare(spv::OpConstantTrue, builder.Bool())});
        code.Add(AnyReturn(builder, function.return_type()));
        ending_functions.insert(function.id());
      }
      return true;
    });
  }
  UnwindCalls(builder, std::move(ending_functions), ended);
  replacer.Finish();
}

}  // namespace shadercache::verifier
