#pragma once

#include <functional>
#include <map>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "compiler/native/device.h"
#include "compiler/native/json_reader.h"
#include "proto/identity/digest.h"

namespace shadercache::native {

/// The Vulkan objects of one pipeline's description. They are destroyed with this.
class ObjectSet {
 public:
  using CheckedModules = absl::flat_hash_map<Digest, absl::Status>;

  ObjectSet(const Device& device, VkPipelineCache cache, CheckedModules& checked);
  ObjectSet(const ObjectSet&) = delete;
  ObjectSet& operator=(const ObjectSet&) = delete;
  ~ObjectSet();

  /// Makes them all. A failure names the object, unless that is the pipeline itself.
  absl::Status Make(const internal::BuilderRequest::Build& build);

 private:
  absl::Status MakeModule(const v1::PipelineObject& object, const std::string& code);
  absl::Status MakeObject(const v1::PipelineObject& object);
  absl::Status InlineConversion(VkSamplerCreateInfo& sampler);
  absl::Status CheckStages(std::span<const VkPipelineShaderStageCreateInfo> stages) const;
  absl::Status CheckGraphics(const VkGraphicsPipelineCreateInfo& info) const;

  // `create` is the function's name without "vkCreate". `before` are its arguments between the
  // device and the create info.
  template <typename Info, typename... Before>
  absl::StatusOr<uint64_t> Create(const std::string& create, const std::string& destroy,
                                  const Info& info, Before... before);

  const Device& device_;
  VkPipelineCache cache_;
  CheckedModules& checked_;
  JsonReader reader_;
  std::map<std::pair<vulkan::HandleType, uint64_t>, uint64_t> handles_;
  // These two are by handle.
  std::map<uint64_t, std::vector<uint32_t>> modules_;
  std::map<uint64_t, uint32_t> subpass_counts_;
  std::deque<VkSamplerYcbcrConversionInfo> conversions_;
  std::vector<std::function<void()>> destructors_;
};

}  // namespace shadercache::native
