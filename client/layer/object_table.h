#pragma once

#include <span>

#include <absl/container/flat_hash_map.h>

#include "base/mutex.h"
#include "client/layer/object.h"
#include "proto/vulkan/json_writer.h"

namespace shadercache::layer {

/// Describes a device's objects as the game makes them, and knows them by their handles.
/// Thread-safe.
class ObjectTable {
 public:
  /// As for `StateOf`.
  explicit ObjectTable(bool blends_coherently) : blends_coherently_(blends_coherently) {}

  SharedObject Describe(const VkShaderModuleCreateInfo& info) const;
  SharedObject Describe(const VkSamplerYcbcrConversionCreateInfo& info) const;
  SharedObject Describe(const VkSamplerCreateInfo& info) const;
  SharedObject Describe(const VkDescriptorSetLayoutCreateInfo& info) const;
  SharedObject Describe(const VkPipelineLayoutCreateInfo& info) const;
  SharedObject Describe(const VkRenderPassCreateInfo& info) const;
  SharedObject Describe(const VkRenderPassCreateInfo2& info) const;
  SharedObject Describe(const VkGraphicsPipelineCreateInfo& info) const;
  SharedObject Describe(const VkComputePipelineCreateInfo& info) const;
  SharedObject Describe(const VkRayTracingPipelineCreateInfoKHR& info) const;

  void Add(vulkan::HandleType type, uint64_t handle, SharedObject object);
  /// Must come before the driver destroys the object, since it may then give the handle out again.
  void Remove(vulkan::HandleType type, uint64_t handle);
  /// Null if it is not known.
  SharedObject Find(vulkan::HandleType type, uint64_t handle) const;

  /// Lets a stage that has only this identifier be described, while there is room for the code.
  void AddIdentifier(const VkShaderModuleIdentifierEXT& identifier, const SharedObject& module);

 private:
  class Describer;

  struct Entry {
    SharedObject object;
    // A driver may give equal objects the same handle.
    uint32_t count = 0;
  };

  Object Write(v1::PipelineObject::Kind kind, const void* info,
               const vulkan::Ignored& ignored = {}) const;
  SharedObject ModuleOf(const VkPipelineShaderStageCreateInfo& stage) const;

  const bool blends_coherently_;
  mutable SharedMutex mutex_;
  absl::flat_hash_map<std::pair<vulkan::HandleType, uint64_t>, Entry> objects_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, SharedObject> identified_ ABSL_GUARDED_BY(mutex_);
  size_t identified_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace shadercache::layer
