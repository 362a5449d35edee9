// Stands in for a game under the layer. It runs a compute shader that writes one word through the
// address in its push constants, and prints that word.
//   layer-probe module|inline|behind-a-link|saved-cache|shader-object FILE

#include <fstream>
#include <iostream>
#include <iterator>

#include "shadercache/vulkan.hpp"
#include "test/support/newer_vulkan.h"
#include "test/support/plain_device.h"

namespace shadercache::testing {
namespace {

constexpr VkShaderStageFlagBits kStage = VK_SHADER_STAGE_COMPUTE_BIT;
constexpr VkPushConstantRange kAddress{kStage, 0, sizeof(VkDeviceAddress)};
// Those of VK_EXT_shader_object.
constexpr auto kShaderObjectFeatures = static_cast<VkStructureType>(1000482000);
constexpr auto kShaderCreateInfo = static_cast<VkStructureType>(1000482002);

class Probe {
 public:
  Probe(VkDevice device, std::string code) : device_(device), code_(std::move(code)) {
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &kAddress};
    Require(vkCreatePipelineLayout(device, &layout, nullptr, &layout_));
    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = 4,
                                    .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    Require(vkCreateBuffer(device, &buffer, nullptr, &buffer_));
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    // Lavapipe has one type of memory, which is coherent.
    const VkMemoryAllocateInfo memory{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, 4096};
    Require(vkAllocateMemory(device, &memory, nullptr, &memory_));
    Require(vkBindBufferMemory(device, buffer_, memory_, 0));
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    Require(vkCreateCommandPool(device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    Require(vkAllocateCommandBuffers(device, &commands, &commands_));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    Require(vkBeginCommandBuffer(commands_, &begin));
  }

  ~Probe() {
    vkDestroyCommandPool(device_, pool_, nullptr);
    vkDestroyPipeline(device_, pipeline_, nullptr);
    vkDestroyBuffer(device_, buffer_, nullptr);
    vkFreeMemory(device_, memory_, nullptr);
    vkDestroyPipelineLayout(device_, layout_, nullptr);
  }

  void BindPipeline(const std::string& way) {
    const VkShaderModuleCreateInfo module{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          code_.size(),
                                          reinterpret_cast<const uint32_t*>(code_.data())};
    const VkPipelineShaderStageModuleIdentifierCreateInfoEXT link{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, &module};
    VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = kStage,
                  .pName = "main"},
        .layout = layout_};
    if (way == "inline") info.stage.pNext = &module;
    if (way == "behind-a-link") info.stage.pNext = &link;
    if (info.stage.pNext == nullptr)
      Require(vkCreateShaderModule(device_, &module, nullptr, &info.stage.module));

    const shc::PipelineCaches caches(device_, vkGetDeviceProcAddr);
    VkPipelineCache empty = caches.Create("");
    VkPipelineCache own =
        way == "saved-cache" ? caches.Create(caches.MergedData("", empty)) : VK_NULL_HANDLE;
    Require(vkCreateComputePipelines(device_, own, 1, &info, nullptr, &pipeline_));
    if (own != VK_NULL_HANDLE && caches.MergedData("", own).empty())
      throw std::runtime_error("cannot save the cache");
    if (module.pCode != static_cast<const void*>(code_.data()) || link.pNext != &module)
      throw std::runtime_error("the application's structs were written to");
    caches.Destroy(own);
    caches.Destroy(empty);
    vkDestroyShaderModule(device_, info.stage.module, nullptr);
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
  }

  void BindShaderObject() {
    const VkShaderCreateInfoEXT info{.sType = kShaderCreateInfo,
                                     .stage = kStage,
                                     .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                     .codeSize = code_.size(),
                                     .pCode = code_.data(),
                                     .pName = "main",
                                     .pushConstantRangeCount = 1,
                                     .pPushConstantRanges = &kAddress};
    using Bind =
        void (*)(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits*, const VkShaderEXT*);
    VkShaderEXT shader = VK_NULL_HANDLE;
    Require(reinterpret_cast<PFN_vkCreateShadersEXT>(
        vkGetDeviceProcAddr(device_, "vkCreateShadersEXT"))(device_, 1, &info, nullptr, &shader));
    reinterpret_cast<Bind>(vkGetDeviceProcAddr(device_, "vkCmdBindShadersEXT"))(commands_, 1,
                                                                                &kStage, &shader);
  }

  uint32_t Run() {
    const VkBufferDeviceAddressInfo of{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       buffer_};
    const VkDeviceAddress address = vkGetBufferDeviceAddress(device_, &of);
    vkCmdPushConstants(commands_, layout_, kStage, 0, sizeof(address), &address);
    vkCmdDispatch(commands_, 1, 1, 1);
    Require(vkEndCommandBuffer(commands_));
    VkQueue queue = VK_NULL_HANDLE;
    vkGetDeviceQueue(device_, 0, 0, &queue);
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands_};
    Require(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    Require(vkDeviceWaitIdle(device_));
    void* word = nullptr;
    Require(vkMapMemory(device_, memory_, 0, VK_WHOLE_SIZE, 0, &word));
    return *static_cast<const uint32_t*>(word);
  }

 private:
  VkDevice device_;
  const std::string code_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

uint32_t Run(const std::string& way, const char* path) {
  const bool as_object = way == "shader-object";
  // Inline code needs pipeline libraries. Either structure of features has a single one.
  VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT feature{
      as_object ? kShaderObjectFeatures
                : VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
      nullptr, VK_TRUE};
  const std::array extensions = {
      "VK_KHR_pipeline_library",
      as_object ? "VK_EXT_shader_object" : "VK_EXT_graphics_pipeline_library"};
  const PlainDevice device(extensions, &feature);
  std::ifstream file(path, std::ios::binary);
  Probe probe(device.handle, {std::istreambuf_iterator<char>(file), {}});
  as_object ? probe.BindShaderObject() : probe.BindPipeline(way);
  return probe.Run();
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: layer-probe WAY FILE");
  std::cout << shadercache::testing::Run(argv[1], argv[2]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
