#include "compiler/verifier/plan/stage_calls.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/reflect.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;

// Which variables go out with a call.
enum class Takes { kNothing, kOutputs, kPayload, kHitAttributes };

struct Kind {
  spv::Op op;
  const char* name;
  Takes takes = Takes::kNothing;
  bool ends_invocation = false;
};

constexpr Kind kKinds[] = {
    {spv::OpEmitVertex, "EmitVertex", Takes::kOutputs},
    {spv::OpEmitStreamVertex, "EmitStreamVertex", Takes::kOutputs},
    {spv::OpEndPrimitive, "EndPrimitive"},
    {spv::OpEndStreamPrimitive, "EndStreamPrimitive"},
    {spv::OpSetMeshOutputsEXT, "SetMeshOutputs"},
    {spv::OpEmitMeshTasksEXT, "EmitMeshTasks", Takes::kNothing, true},
    {spv::OpTraceRayKHR, "TraceRay", Takes::kPayload},
    {spv::OpTraceNV, "TraceRay", Takes::kPayload},
    {spv::OpExecuteCallableKHR, "ExecuteCallable", Takes::kPayload},
    {spv::OpExecuteCallableNV, "ExecuteCallable", Takes::kPayload},
    {spv::OpReportIntersectionKHR, "ReportIntersection", Takes::kHitAttributes},
    {spv::OpIgnoreIntersectionKHR, "IgnoreIntersection", Takes::kNothing, true},
    {spv::OpTerminateRayKHR, "TerminateRay", Takes::kNothing, true},
    {spv::OpIgnoreIntersectionNV, "IgnoreIntersection"},
    {spv::OpTerminateRayNV, "TerminateRay"},
    {spv::OpRayQueryInitializeKHR, "RayQueryInitialize"},
    {spv::OpRayQueryTerminateKHR, "RayQueryTerminate"},
    {spv::OpRayQueryGenerateIntersectionKHR, "RayQueryGenerateIntersection"},
    {spv::OpRayQueryConfirmIntersectionKHR, "RayQueryConfirmIntersection"},
    {spv::OpRayQueryProceedKHR, "RayQueryProceed"},
};

bool IsRayQueryGetter(spv::Op op) {
  return op == spv::OpRayQueryGetIntersectionTypeKHR ||
         (op >= spv::OpRayQueryGetRayTMinKHR &&
          op <= spv::OpRayQueryGetIntersectionWorldToObjectKHR);
}

// The NV instructions name their payload by its location.
bool IsPayload(const spirv::Index& index, const spirv::Instruction& call, Id variable) {
  const Id operand = call.operands.back();
  if (operand == variable) return true;
  const uint32_t storage = index[variable][0];
  const bool is_callable_data = storage == spv::StorageClassCallableDataKHR ||
                                storage == spv::StorageClassIncomingCallableDataKHR;
  const bool is_ray_payload = storage == spv::StorageClassRayPayloadKHR ||
                              storage == spv::StorageClassIncomingRayPayloadKHR;
  return index.Value(operand) && (call.op == spv::OpTraceNV ? is_ray_payload : is_callable_data) &&
         index.Value(operand) == index.Decoration(variable, spv::DecorationLocation);
}

bool GoesOut(const spirv::Index& index, const spirv::Instruction& call, Takes takes, Id variable) {
  if (takes == Takes::kPayload) return IsPayload(index, call, variable);
  return takes != Takes::kNothing &&
         index[variable][0] == (takes == Takes::kOutputs ? spv::StorageClassOutput
                                                         : spv::StorageClassHitAttributeKHR);
}

}  // namespace

std::vector<Id> StageCall::RecordTypes(const spirv::Index& index) const {
  std::vector<Id> types;
  types.reserve(arguments.size() + captured.size());
  for (const Id argument : arguments) types.push_back(index[argument].type);
  for (const StageVariable& variable : captured) types.push_back(variable.type);
  return types;
}

std::optional<StageCall> AsStageCall(const spirv::Index& index,
                                     const spirv::Instruction& instruction,
                                     const std::vector<StageVariable>& variables) {
  StageCall call{.reply_type = instruction.type};
  if (IsRayQueryGetter(instruction.op)) {
    call.pure = true;
    // Its second operand says whether it is about the candidate or the committed hit.
    call.key = call.name =
        absl::StrCat("ray query ", instruction.op, ".", index.Value(instruction[1]).value_or(0),
                     " ", TypeName(index, instruction.type));
    return call;
  }
  const Kind* kind = std::ranges::find(kKinds, instruction.op, &Kind::op);
  if (kind == std::end(kKinds)) return std::nullopt;
  call.key = call.name = kind->name;
  call.ends_invocation = kind->ends_invocation;
  for (const Id operand : instruction.operands) {
    if (index.TypeOf(operand).op != spv::OpTypePointer) call.arguments.push_back(operand);
  }
  for (const StageVariable& variable : variables) {
    if (GoesOut(index, instruction, kind->takes, variable.variable))
      call.captured.push_back(variable);
  }
  std::ranges::sort(call.captured, {}, &StageVariable::key);
  for (const StageVariable& variable : call.captured)
    absl::StrAppend(&call.key, ", ", variable.key);
  if (kind->takes == Takes::kPayload && !call.captured.empty())
    call.reply_type = call.captured.front().type;
  return call;
}

}  // namespace shadercache::verifier
