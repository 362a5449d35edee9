#include "compiler/verifier/plan/plan.h"

#include <algorithm>
#include <bit>
#include <set>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/spirv/reflect.h"
#include "compiler/spirv/uses.h"
#include "compiler/verifier/plan/fields.h"
#include "compiler/verifier/plan/state_layout.h"

namespace shadercache::verifier {
namespace {

using spirv::Index;
using spirv::Resource;

absl::Status ChooseHost(const Index& index, Plan& plan) {
  // Wrapped stages have large interfaces, and would fill the state.
  constexpr uint32_t kWrappedInvocations = 256;
  const spirv::EntryPoint& entry = index.entry_points().front();
  plan.model = entry.model;
  plan.workgroup_size = index.WorkgroupSize(entry);
  if (entry.model == spv::ExecutionModelVertex) plan.host = Host::kVertex;
  if (entry.model == spv::ExecutionModelFragment) plan.host = Host::kFragment;
  if (!plan.wrapped()) return absl::OkStatus();
  if (entry.model == spv::ExecutionModelTaskNV || entry.model == spv::ExecutionModelMeshNV ||
      spirv::StageOf(entry.model) == v1::STAGE_UNKNOWN) {
    return absl::UnimplementedError(
        absl::StrCat("the verifier does not know execution model ", entry.model));
  }
  if (plan.workgroup_size.empty()) plan.workgroup_size = {64, 1, 1};
  if (entry.model == spv::ExecutionModelTessellationControl) {
    // The other tessellation stage may be the one to say.
    plan.workgroup_size[0] =
        index.Mode(entry, spv::ExecutionModeOutputVertices).value_or(spirv::Words{3})[0];
  }
  if (std::ranges::any_of(plan.workgroup_size,
                          [](uint32_t size) { return size == 0 || size > kInvocations; })) {
    return absl::UnimplementedError("no device runs a workgroup or a patch of its size");
  }
  plan.invocations =
      std::clamp(kWrappedInvocations / plan.group_size(), 1U, 32U) * plan.group_size();
  return absl::OkStatus();
}

// Drivers copy an array element by element, and take minutes to compile the copy of a huge one.
absl::Status CheckCopies(const Index& index) {
  constexpr uint64_t kMaxCopiedCells = 2048;
  uint64_t largest = 0;
  ForEachInBlocks(index.module(), [&](const spirv::Instruction& instruction) {
    if (instruction.op == spv::OpStore)
      largest = std::max(largest, CountCells(index, index[instruction[1]].type));
  });
  if (largest <= kMaxCopiedCells) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("it copies a value of ", largest,
                                               " elements, and the verifier's limit is ",
                                               kMaxCopiedCells));
}

// Drivers give each invocation its own copy, and run out of memory or crash on huge ones.
absl::Status CheckOwnVariables(const Index& index) {
  constexpr uint64_t kMaxOwnCells = 65536;
  uint64_t cells = 0;
  const auto count = [&](const spirv::Instruction& variable) {
    if (variable.op == spv::OpVariable &&
        (variable[0] == spv::StorageClassFunction || variable[0] == spv::StorageClassPrivate ||
         variable[0] == spv::StorageClassWorkgroup))
      cells += CountCells(index, index.Pointee(variable.id));
  };
  std::ranges::for_each(index.module().globals, count);
  ForEachInBlocks(index.module(), count);
  if (cells <= kMaxOwnCells) return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrCat("its local and shared variables are over the verifier's limit of ", kMaxOwnCells,
                   " elements"));
}

void NoteConstants(const Index& index, Plan& plan) {
  std::set<uint32_t> ints;
  std::set<float> floats;
  for (const spirv::Instruction& global : index.module().globals) {
    if (global.op == spv::OpTypeFloat && global[0] == 16) plan.half_precision = true;
    if (global.op == spv::OpExecutionMode &&
        global[1] == spv::ExecutionModeSignedZeroInfNanPreserve) {
      plan.signed_zero_sizes.push_back(global[2] / 8);
    }
    if (global.op != spv::OpConstant && global.op != spv::OpSpecConstant) continue;
    const spirv::Instruction& type = index[global.type];
    const auto as_float = std::bit_cast<float>(global[0]);
    if (type.op == spv::OpTypeInt) ints.insert(global[0]);
    // Huge ones overflow, and then no result means anything.
    if (type.op == spv::OpTypeFloat && type[0] == 32 && std::abs(as_float) < 1e6F) {
      floats.insert(as_float);
    }
  }
  ForEachInBlocks(index.module(), [&](const spirv::Instruction& choice) {
    for (size_t i = 2; choice.op == spv::OpSwitch && i < choice.operands.size(); i += 2)
      ints.insert(choice[i]);
  });
  plan.int_constants.assign(ints.begin(), ints.end());
  plan.float_constants.assign(floats.begin(), floats.end());
}

// A shader that ignores a dimension would do the same work, on the same memory, all along it.
uint32_t DimensionsOf(const Plan& plan) {
  uint32_t dimensions = plan.workgroup_size[1] > 1 ? 2 : 1;
  for (const Binding& binding : plan.bindings) {
    if (binding.kind == v1::DESCRIPTOR_KIND_STORAGE_IMAGE && binding.image.height > 1) {
      dimensions = 2;
    }
  }
  return dimensions;
}

}  // namespace

std::string ResourceKey(const Index& index, const Resource& resource) {
  std::string key = absl::StrCat(resource.set, ":", resource.binding, " ", resource.kind);
  if (index[resource.type].op != spv::OpTypeImage) return key;
  // A bindless table is declared once for each type of texture in it.
  const spirv::ImageType image(index[resource.type]);
  return absl::StrCat(key, " ", TypeName(index, image.component), " ", image.dim, " ", image.format,
                      image.arrayed ? " arrayed" : "", image.multisampled ? " multisampled" : "",
                      image.depth ? " depth" : "");
}

absl::StatusOr<Plan> MakePlan(const Index& reference, const Index& candidate) {
  Plan plan;
  RETURN_IF_ERROR(ChooseHost(reference, plan));
  RETURN_IF_ERROR(CheckCopies(reference));
  RETURN_IF_ERROR(CheckOwnVariables(reference));
  for (const spirv::Function& function : reference.module().functions) {
    plan.blocks += function.blocks.size();
  }
  ForEachInBlocks(reference.module(), [&](const spirv::Instruction& each) {
    plan.instructions +=
        each.op == spv::OpLoad || each.op == spv::OpStore || each.op == spv::OpVariable ? 0 : 1;
  });
  NoteConstants(reference, plan);

  RETURN_IF_ERROR(LayOutState(reference, candidate, plan));
  if (plan.model == spv::ExecutionModelGLCompute) plan.dimensions = DimensionsOf(plan);
  return plan;
}

}  // namespace shadercache::verifier
