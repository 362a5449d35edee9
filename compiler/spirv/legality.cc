#include "compiler/spirv/legality.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace shadercache::spirv {

IdSet HandleTypes(const Module& module) {
  IdSet handles;
  IdSet variable_pointer_storage = {spv::StorageClassPhysicalStorageBuffer};
  for (const Instruction& global : module.globals) {
    bool is_handle = false;
    switch (global.op) {
      case spv::OpCapability:
        if (global[0] == spv::CapabilityVariablePointers) {
          variable_pointer_storage.insert(spv::StorageClassWorkgroup);
        }
        if (global[0] == spv::CapabilityVariablePointers ||
            global[0] == spv::CapabilityVariablePointersStorageBuffer) {
          variable_pointer_storage.insert(spv::StorageClassStorageBuffer);
        }
        break;
      case spv::OpTypeImage:
      case spv::OpTypeSampler:
      case spv::OpTypeSampledImage:
      case spv::OpTypeAccelerationStructureKHR:
        is_handle = true;
        break;
      case spv::OpTypePointer:
        is_handle = !variable_pointer_storage.contains(global[0]);
        break;
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
        is_handle = handles.contains(global[0]);
        break;
      case spv::OpTypeStruct:
        is_handle =
            std::ranges::any_of(global.operands, [&](Id id) { return handles.contains(id); });
        break;
      default:
        break;
    }
    if (is_handle) handles.insert(global.id);
  }
  return handles;
}

std::optional<std::string> FindIllegality(const Index& index) {
  const IdSet handles = HandleTypes(index.module());
  std::optional<std::string> found;
  const auto inspect = [&](const Instruction& instruction) {
    if (found) return;
    const auto report = [&](const char* what) {
      const std::string name = index.Name(instruction.id);
      found = absl::StrCat("a texture, sampler or buffer is ", what, " (%",
                           name.empty() ? absl::StrCat(instruction.id) : name, ")");
    };
    switch (instruction.op) {
      case spv::OpVariable:
        if ((instruction[0] == spv::StorageClassFunction ||
             instruction[0] == spv::StorageClassPrivate) &&
            handles.contains(index.Pointee(instruction.id))) {
          report("kept in a variable");
        }
        break;
      case spv::OpPhi:
      case spv::OpSelect:
        if (handles.contains(instruction.type)) report("chosen at run time");
        break;
      case spv::OpCompositeConstruct:
      case spv::OpCompositeInsert:
        if (handles.contains(instruction.type)) report("put in a structure");
        break;
      case spv::OpFunction:
        if (handles.contains(instruction.type)) report("returned from a function");
        break;
      default:
        break;
    }
  };
  std::ranges::for_each(index.module().globals, inspect);
  for (const Function& function : index.module().functions) inspect(function.header.front());
  ForEachInBlocks(index.module(), inspect);
  return found;
}

}  // namespace shadercache::spirv
