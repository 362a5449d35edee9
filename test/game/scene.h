#pragma once

#include <functional>
#include <map>

#include "test/game/game_device.h"

namespace shadercache::testing {

/// Makes pipelines of each kind, and destroys all that they need when it goes.
class Scene {
 public:
  struct Options {
    /// The folder of the SPIR-V.
    std::string shaders;
    VkPipelineCache cache = VK_NULL_HANDLE;
    VkPipelineCreateFlags flags = 0;
    /// Leaves dangling pointers wherever Vulkan ignores them.
    bool leaves_garbage = false;
  };
  /// Returns whether the driver made it, and did not ask to compile.
  using Make = std::function<bool()>;

  Scene(const GameDevice& device, Options options);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  /// Those that the GPU has, by name.
  std::map<std::string, Make> Kinds();
  /// Has the pipelines that follow differ in a specialization constant.
  void Specialize(uint32_t variant) { variant_ = variant; }

 private:
  struct Shader {
    std::string code;
    VkShaderModuleCreateInfo info;
    VkShaderModule module;
  };
  struct Graphics;

  template <typename Handle, typename Info, typename Creator, typename Destroyer>
  Handle Keep(Creator create, Destroyer destroy, const Info& info);
  VkPipelineLayout MakeLayout(const VkSamplerCreateInfo& sampler);
  VkPipelineLayout MakeYcbcrLayout();
  void MakeRenderPasses();
  const Shader& ShaderOf(VkShaderStageFlagBits stage);
  VkPipelineShaderStageCreateInfo Stage(VkShaderStageFlagBits stage);
  template <typename Pointer>
  Pointer Unused() const;

  // Null if compiling is required.
  VkPipeline Create(const VkGraphicsPipelineCreateInfo& info);
  VkPipeline Create(const VkRayTracingPipelineCreateInfoKHR& info);
  bool MakeCompute(const VkPipelineShaderStageCreateInfo& stage, VkPipelineLayout layout,
                   VkPipelineCreateFlags flags = 0);
  bool MakeByIdentifier();
  bool MakeDynamic();
  bool MakeDiscarding();
  bool MakeFromLibraries(bool optimises);
  bool MakeRayTracing(bool has_library);

  const GameDevice& device_;
  const Options options_;
  std::vector<std::function<void()>> destructors_;
  std::map<VkShaderStageFlagBits, Shader> shaders_;
  uint32_t variant_ = 0;
  const VkSpecializationMapEntry entry_{0, 0, sizeof(variant_)};
  const VkSpecializationInfo constants_{1, &entry_, sizeof(variant_), &variant_};
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkRenderPass pass_ = VK_NULL_HANDLE;
  VkRenderPass pass2_ = VK_NULL_HANDLE;
};

}  // namespace shadercache::testing
