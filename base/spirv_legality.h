#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <absl/container/flat_hash_set.h>
#include <spirv/unified1/spirv.hpp>

// Finds SPIR-V that no driver may be given before it is legalized. The compiler applies these rules
// to a parsed module, and the client library, which links no compiler, to bare words.

namespace shadercache {

/// HLSL front ends treat textures, samplers and buffers as values, which Vulkan forbids and old
/// validators let through. This class finds such uses. Safe on a module that is not valid.
class LegalityChecker {
 public:
  using Ids = absl::flat_hash_set<uint32_t>;

  /// Takes a module's instructions in order. `type` and `id` are 0 where an instruction has none,
  /// and `operands` are the words after them. Returns null if the instruction is legal, or else
  /// what it does with a handle, such as "kept in a variable".
  const char* Check(spv::Op op, uint32_t type, uint32_t id, std::span<const uint32_t> operands) {
    const auto is_handle = [&](uint32_t each) { return handle_types_.contains(each); };
    switch (op) {
      case spv::OpCapability:
        AddCapability(At(operands, 0));
        return nullptr;
      case spv::OpTypeImage:
      case spv::OpTypeSampler:
      case spv::OpTypeSampledImage:
      case spv::OpTypeAccelerationStructureKHR:
        handle_types_.insert(id);
        return nullptr;
      case spv::OpTypePointer:
        if (!variable_pointer_storage_.contains(At(operands, 0))) handle_types_.insert(id);
        if (is_handle(At(operands, 1))) pointers_to_handles_.insert(id);
        return nullptr;
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
        if (is_handle(At(operands, 0))) handle_types_.insert(id);
        return nullptr;
      case spv::OpTypeStruct:
        if (std::ranges::any_of(operands, is_handle)) handle_types_.insert(id);
        return nullptr;
      case spv::OpVariable:
        return IsLocal(At(operands, 0)) && pointers_to_handles_.contains(type)
                   ? "kept in a variable"
                   : nullptr;
      case spv::OpPhi:
      case spv::OpSelect:
        return is_handle(type) ? "chosen at run time" : nullptr;
      case spv::OpCompositeConstruct:
      case spv::OpCompositeInsert:
        return is_handle(type) ? "put in a structure" : nullptr;
      case spv::OpFunction:
        return is_handle(type) ? "returned from a function" : nullptr;
      default:
        return nullptr;
    }
  }

  /// The same for an instruction that has not been parsed. `words` are those after its opcode.
  const char* CheckWords(spv::Op op, std::span<const uint32_t> words) {
    const auto after = [&](size_t count) { return words.subspan(std::min(count, words.size())); };
    if (op == spv::OpCapability) return Check(op, 0, 0, words);
    if ((op >= spv::OpTypeVoid && op <= spv::OpTypePointer) ||
        op == spv::OpTypeAccelerationStructureKHR) {
      return Check(op, 0, At(words, 0), after(1));
    }
    // Every other instruction that a rule looks at has both a type and an id.
    return Check(op, At(words, 0), At(words, 1), after(2));
  }

  /// The types seen so far that no local variable may hold: images, samplers, acceleration
  /// structures, logical pointers, and aggregates of them.
  const Ids& handle_types() const { return handle_types_; }
  /// The capabilities declared so far.
  const Ids& capabilities() const { return capabilities_; }

 private:
  // A missing operand reads as 0, which is no id.
  static uint32_t At(std::span<const uint32_t> words, size_t i) {
    return i < words.size() ? words[i] : 0;
  }

  static bool IsLocal(uint32_t storage_class) {
    return storage_class == spv::StorageClassFunction || storage_class == spv::StorageClassPrivate;
  }

  void AddCapability(uint32_t capability) {
    capabilities_.insert(capability);
    if (capability == spv::CapabilityVariablePointers)
      variable_pointer_storage_.insert(spv::StorageClassWorkgroup);
    if (capability == spv::CapabilityVariablePointers ||
        capability == spv::CapabilityVariablePointersStorageBuffer) {
      variable_pointer_storage_.insert(spv::StorageClassStorageBuffer);
    }
  }

  Ids capabilities_;
  Ids handle_types_;
  Ids pointers_to_handles_;
  // The storage classes whose pointers may be used as values.
  Ids variable_pointer_storage_ = {spv::StorageClassPhysicalStorageBuffer};
};

/// Whether a set of capabilities is one that DXC declares in every module before legalizing, and
/// counts on a later step to trim.
template <typename Set>
bool HasSpeculativeCapabilities(const Set& declared) {
  const auto has_all = [&](std::initializer_list<uint32_t> all) {
    return std::ranges::all_of(all, [&](uint32_t each) { return declared.contains(each); });
  };
  return has_all({spv::CapabilityFragmentShaderPixelInterlockEXT,
                  spv::CapabilityFragmentShaderSampleInterlockEXT,
                  spv::CapabilityFragmentShaderShadingRateInterlockEXT}) ||
         has_all({spv::CapabilityMinLod, spv::CapabilityStorageImageReadWithoutFormat,
                  spv::CapabilityStorageImageWriteWithoutFormat});
}

}  // namespace shadercache
