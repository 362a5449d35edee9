#include "test/game/scene.h"

#include <array>
#include <bit>
#include <fstream>
#include <iterator>
#include <ranges>

namespace shadercache::testing {
namespace {

constexpr VkFormat kColour = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkFormat kDepth = VK_FORMAT_D32_SFLOAT;
constexpr VkShaderStageFlagBits kVertex = VK_SHADER_STAGE_VERTEX_BIT;
constexpr VkShaderStageFlagBits kFragment = VK_SHADER_STAGE_FRAGMENT_BIT;
constexpr VkShaderStageFlagBits kCompute = VK_SHADER_STAGE_COMPUTE_BIT;

constexpr VkSamplerCreateInfo kSampler{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                       .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                       .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                       .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                       .mipLodBias = 0.1F,
                                       .maxLod = VK_LOD_CLAMP_NONE};

const std::map<VkShaderStageFlagBits, std::string> kExtensions = {
    {kVertex, "vert"},
    {VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT, "tesc"},
    {VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT, "tese"},
    {VK_SHADER_STAGE_GEOMETRY_BIT, "geom"},
    {kFragment, "frag"},
    {kCompute, "comp"},
    {VK_SHADER_STAGE_TASK_BIT_EXT, "task"},
    {VK_SHADER_STAGE_MESH_BIT_EXT, "mesh"},
    {VK_SHADER_STAGE_RAYGEN_BIT_KHR, "rgen"},
    {VK_SHADER_STAGE_CALLABLE_BIT_KHR, "rcall"}};

}  // namespace

// A whole graphics pipeline for dynamic rendering, which each kind then changes.
struct Scene::Graphics {
  Graphics(Scene& scene, std::initializer_list<VkShaderStageFlagBits> wanted) {
    for (const VkShaderStageFlagBits stage : wanted) stages.push_back(scene.Stage(stage));
    info = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
            &rendering,
            scene.options_.flags,
            static_cast<uint32_t>(stages.size()),
            stages.data(),
            &input,
            &assembly,
            scene.Unused<decltype(&patches)>(),
            &viewports,
            &rasterization,
            &samples,
            &depth,
            &blend,
            nullptr,
            scene.layout_};
  }
  Graphics(const Graphics&) = delete;
  Graphics& operator=(const Graphics&) = delete;

  std::vector<VkPipelineShaderStageCreateInfo> stages;
  VkVertexInputBindingDescription binding{0, 16};
  VkVertexInputAttributeDescription attribute{0, 0, VK_FORMAT_R32G32B32A32_SFLOAT};
  VkPipelineVertexInputStateCreateInfo input{
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      nullptr,
      0,
      1,
      &binding,
      1,
      &attribute};
  VkPipelineInputAssemblyStateCreateInfo assembly{
      VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0,
      VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  VkPipelineTessellationStateCreateInfo patches{
      VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO, nullptr, 0, 3};
  VkViewport viewport{0, 0, 64.5F, 48, 0, 1};
  VkRect2D scissor{{1, 2}, {60, 40}};
  VkPipelineViewportStateCreateInfo viewports{
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
  VkPipelineRasterizationStateCreateInfo rasterization{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .cullMode = VK_CULL_MODE_BACK_BIT,
      .lineWidth = 1};
  VkSampleMask mask = 1;
  VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT,
      .pSampleMask = &mask};
  VkPipelineDepthStencilStateCreateInfo depth{
      VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      nullptr,
      0,
      VK_TRUE,
      VK_TRUE,
      VK_COMPARE_OP_LESS};
  VkPipelineColorBlendAttachmentState attachment{.blendEnable = VK_TRUE,
                                                 .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA,
                                                 .colorWriteMask = 7};
  VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &attachment};
  VkPipelineRenderingCreateInfo rendering{
      VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0, 1, &kColour, kDepth};
  VkGraphicsPipelineCreateInfo info;
};

template <typename Pointer>
Pointer Scene::Unused() const {
  return std::bit_cast<Pointer>(uintptr_t{options_.leaves_garbage ? 16U : 0U});
}

template <typename Handle, typename Info, typename Creator, typename Destroyer>
Handle Scene::Keep(Creator create, Destroyer destroy, const Info& info) {
  Handle handle = VK_NULL_HANDLE;
  Require(create(device_.handle, &info, nullptr, &handle));
  destructors_.emplace_back([this, destroy, handle] { destroy(device_.handle, handle, nullptr); });
  return handle;
}

Scene::Scene(const GameDevice& device, Options options)
    : device_(device), options_(std::move(options)) {
  layout_ = MakeLayout(kSampler);
  MakeRenderPasses();
}

VkPipelineLayout Scene::MakeYcbcrLayout() {
  const VkSamplerYcbcrConversionCreateInfo conversion{
      VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO,
      nullptr,
      VK_FORMAT_G8_B8R8_2PLANE_420_UNORM,
      VK_SAMPLER_YCBCR_MODEL_CONVERSION_YCBCR_709,
      VK_SAMPLER_YCBCR_RANGE_ITU_NARROW,
      {},
      VK_CHROMA_LOCATION_COSITED_EVEN,
      VK_CHROMA_LOCATION_COSITED_EVEN};
  const VkSamplerYcbcrConversionInfo link{
      VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO, nullptr,
      Keep<VkSamplerYcbcrConversion>(vkCreateSamplerYcbcrConversion,
                                     vkDestroySamplerYcbcrConversion, conversion)};
  VkSamplerCreateInfo sampler = kSampler;
  sampler.pNext = &link;
  return MakeLayout(sampler);
}

Scene::~Scene() {
  for (const auto& destroy : std::views::reverse(destructors_)) destroy();
}

// The set layout is destroyed at once, as Vulkan allows.
VkPipelineLayout Scene::MakeLayout(const VkSamplerCreateInfo& sampler_info) {
  auto* const sampler = Keep<VkSampler>(vkCreateSampler, vkDestroySampler, sampler_info);
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings = {
      {{0, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_ALL, &sampler},
       {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL, Unused<const VkSampler*>()}}};
  const VkDescriptorSetLayoutCreateInfo set_info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, bindings.size(),
      bindings.data()};
  VkDescriptorSetLayout set = VK_NULL_HANDLE;
  Require(vkCreateDescriptorSetLayout(device_.handle, &set_info, nullptr, &set));
  const VkPushConstantRange constants{kCompute, 0, 8};
  auto* const layout = Keep<VkPipelineLayout>(
      vkCreatePipelineLayout, vkDestroyPipelineLayout,
      VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set,
                                 1, &constants});
  vkDestroyDescriptorSetLayout(device_.handle, set, nullptr);
  return layout;
}

// The first has no depth buffer, and the second has one.
void Scene::MakeRenderPasses() {
  constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_GENERAL;
  const VkAttachmentDescription colour{.format = VK_FORMAT_R16G16B16A16_SFLOAT,
                                       .samples = VK_SAMPLE_COUNT_1_BIT,
                                       .initialLayout = kLayout,
                                       .finalLayout = kLayout};
  const VkAttachmentReference reference{0, kLayout};
  const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &reference};
  pass_ = Keep<VkRenderPass>(vkCreateRenderPass, vkDestroyRenderPass,
                             VkRenderPassCreateInfo{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                                    nullptr, 0, 1, &colour, 1, &subpass});

  std::array<VkAttachmentDescription2, 2> attachments{};
  std::array<VkAttachmentReference2, 2> references{};
  for (uint32_t i = 0; i < 2; ++i) {
    attachments[i] = {.sType = VK_STRUCTURE_TYPE_ATTACHMENT_DESCRIPTION_2,
                      .format = i == 0 ? kColour : kDepth,
                      .samples = VK_SAMPLE_COUNT_1_BIT,
                      .initialLayout = kLayout,
                      .finalLayout = kLayout};
    references[i] = {VK_STRUCTURE_TYPE_ATTACHMENT_REFERENCE_2, nullptr, i, kLayout};
  }
  const VkSubpassDescription2 subpass2{.sType = VK_STRUCTURE_TYPE_SUBPASS_DESCRIPTION_2,
                                       .colorAttachmentCount = 1,
                                       .pColorAttachments = references.data(),
                                       .pDepthStencilAttachment = &references[1]};
  pass2_ =
      Keep<VkRenderPass>(vkCreateRenderPass2, vkDestroyRenderPass,
                         VkRenderPassCreateInfo2{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2,
                                                 nullptr, 0, 2, attachments.data(), 1, &subpass2});
}

const Scene::Shader& Scene::ShaderOf(VkShaderStageFlagBits stage) {
  Shader& shader = shaders_[stage];
  if (shader.module != VK_NULL_HANDLE) return shader;
  std::ifstream file(options_.shaders + "/shade." + kExtensions.at(stage) + ".spv",
                     std::ios::binary);
  if (!file) throw std::runtime_error("a shader is missing");
  shader.code.assign(std::istreambuf_iterator<char>(file), {});
  shader.info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, shader.code.size(),
                 reinterpret_cast<const uint32_t*>(shader.code.data())};
  shader.module = Keep<VkShaderModule>(vkCreateShaderModule, vkDestroyShaderModule, shader.info);
  return shader;
}

VkPipelineShaderStageCreateInfo Scene::Stage(VkShaderStageFlagBits stage) {
  return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          nullptr,
          0,
          stage,
          ShaderOf(stage).module,
          "main",
          &constants_};
}

VkPipeline Scene::Create(const VkGraphicsPipelineCreateInfo& info) {
  const auto create = [&](VkDevice device, auto... rest) {
    return vkCreateGraphicsPipelines(device, options_.cache, 1, rest...);
  };
  return Keep<VkPipeline>(create, vkDestroyPipeline, info);
}

VkPipeline Scene::Create(const VkRayTracingPipelineCreateInfoKHR& info) {
  const auto create = [&](VkDevice device, auto... rest) {
    return vkCreateRayTracingPipelinesKHR(device, VK_NULL_HANDLE, options_.cache, 1, rest...);
  };
  return Keep<VkPipeline>(create, vkDestroyPipeline, info);
}

bool Scene::MakeCompute(const VkPipelineShaderStageCreateInfo& stage, VkPipelineLayout layout,
                        VkPipelineCreateFlags flags) {
  const auto create = [&](VkDevice device, auto... rest) {
    return vkCreateComputePipelines(device, options_.cache, 1, rest...);
  };
  return Keep<VkPipeline>(
             create, vkDestroyPipeline,
             VkComputePipelineCreateInfo{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr,
                                         options_.flags | flags, stage, layout}) != VK_NULL_HANDLE;
}

// Like DXVK, it gives the code only if the identifier is not enough.
bool Scene::MakeByIdentifier() {
  variant_ += 1 << 20;
  VkPipelineShaderStageCreateInfo stage = Stage(kCompute);
  VkShaderModuleIdentifierEXT identifier{VK_STRUCTURE_TYPE_SHADER_MODULE_IDENTIFIER_EXT};
  vkGetShaderModuleCreateInfoIdentifierEXT(device_.handle, &ShaderOf(kCompute).info, &identifier);
  const VkPipelineShaderStageModuleIdentifierCreateInfoEXT link{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, nullptr,
      identifier.identifierSize, identifier.identifier};
  stage.pNext = &link;
  stage.module = VK_NULL_HANDLE;
  return MakeCompute(stage, layout_, VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) ||
         (options_.flags == 0 && MakeCompute(Stage(kCompute), layout_));
}

bool Scene::MakeDynamic() {
  Graphics graphics(*this, {kVertex, kFragment});
  const std::array states = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR,
                             VK_DYNAMIC_STATE_CULL_MODE};
  const VkPipelineDynamicStateCreateInfo dynamic{
      VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0, states.size(),
      states.data()};
  graphics.info.pDynamicState = &dynamic;
  graphics.viewports.pViewports = Unused<const VkViewport*>();
  graphics.viewports.pScissors = Unused<const VkRect2D*>();
  return Create(graphics.info) != VK_NULL_HANDLE;
}

bool Scene::MakeDiscarding() {
  Graphics graphics(*this, {kVertex});
  VkGraphicsPipelineCreateInfo& info = graphics.info;
  graphics.rasterization.rasterizerDiscardEnable = VK_TRUE;
  info.renderPass = pass2_;
  info.pViewportState = Unused<decltype(info.pViewportState)>();
  // Debian's validation layer wants this one all the same.
  if (options_.leaves_garbage) info.pMultisampleState = Unused<decltype(info.pMultisampleState)>();
  info.pDepthStencilState = Unused<decltype(info.pDepthStencilState)>();
  info.pColorBlendState = Unused<decltype(info.pColorBlendState)>();
  return Create(info) != VK_NULL_HANDLE;
}

bool Scene::MakeFromLibraries(bool optimises) {
  std::vector<VkPipeline> libraries;
  for (const VkFlags subset : {VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT,
                               VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT,
                               VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT,
                               VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT}) {
    const bool is_geometry =
        subset == VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
    Graphics graphics(*this, {is_geometry ? kVertex : kFragment});
    VkGraphicsPipelineLibraryCreateInfoEXT link{
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, &graphics.rendering, subset};
    VkGraphicsPipelineCreateInfo& info = graphics.info;
    info.pNext = &link;
    info.flags |= VK_PIPELINE_CREATE_LIBRARY_BIT_KHR |
                  (optimises ? VK_PIPELINE_CREATE_RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT : 0);
    if (!is_geometry && subset != VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT)
      info.stageCount = 0;
    if (!is_geometry) info.pViewportState = Unused<decltype(info.pViewportState)>();
    if (subset != VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT)
      info.pVertexInputState = Unused<decltype(info.pVertexInputState)>();
    if (libraries.emplace_back(Create(info)) == VK_NULL_HANDLE) return false;
  }
  const VkPipelineLibraryCreateInfoKHR link{VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                            nullptr, static_cast<uint32_t>(libraries.size()),
                                            libraries.data()};
  return Create(VkGraphicsPipelineCreateInfo{
             .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
             .pNext = &link,
             .flags = options_.flags |
                      (optimises ? VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT : 0),
             .layout = layout_}) != VK_NULL_HANDLE;
}

bool Scene::MakeRayTracing(bool has_library) {
  const std::array stages = {Stage(VK_SHADER_STAGE_CALLABLE_BIT_KHR),
                             Stage(VK_SHADER_STAGE_RAYGEN_BIT_KHR)};
  std::array<VkRayTracingShaderGroupCreateInfoKHR, 2> groups{};
  for (uint32_t i = 0; i < groups.size(); ++i)
    groups[i] = {VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
                 nullptr,
                 VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
                 i,
                 VK_SHADER_UNUSED_KHR,
                 VK_SHADER_UNUSED_KHR,
                 VK_SHADER_UNUSED_KHR};
  VkRayTracingPipelineCreateInfoKHR info{VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                         nullptr,
                                         options_.flags,
                                         2,
                                         stages.data(),
                                         2,
                                         groups.data(),
                                         1,
                                         nullptr,
                                         nullptr,
                                         nullptr,
                                         layout_};
  if (!has_library) return Create(info) != VK_NULL_HANDLE;

  const VkRayTracingPipelineInterfaceCreateInfoKHR interface{
      VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_INTERFACE_CREATE_INFO_KHR, nullptr, 16, 8};
  variant_ += 1 << 20;
  info.pLibraryInterface = &interface;
  info.stageCount = info.groupCount = 1;
  info.flags |= VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
  VkPipeline library = Create(info);
  const VkPipelineLibraryCreateInfoKHR link{VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                            nullptr, 1, &library};
  info.flags = options_.flags;
  info.pStages = &stages[1];
  info.pLibraryInfo = &link;
  return library != VK_NULL_HANDLE && Create(info) != VK_NULL_HANDLE;
}

std::map<std::string, Scene::Make> Scene::Kinds() {
  std::map<std::string, Make> kinds;
  kinds["compute"] = [this] { return MakeCompute(Stage(kCompute), layout_); };
  kinds["dynamic-rendering"] = [this] { return MakeDynamic(); };
  kinds["discard"] = [this] { return MakeDiscarding(); };
  kinds["render-pass"] = [this] {
    Graphics graphics(*this, {kVertex, kFragment});
    graphics.info.renderPass = pass_;
    graphics.rendering.pColorAttachmentFormats = Unused<const VkFormat*>();
    if (!options_.leaves_garbage) graphics.info.pNext = nullptr;
    graphics.info.pDepthStencilState = Unused<decltype(&graphics.depth)>();
    return Create(graphics.info) != VK_NULL_HANDLE;
  };
  kinds["tessellation"] = [this] {
    Graphics graphics(*this, {kVertex, VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
                              VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
                              VK_SHADER_STAGE_GEOMETRY_BIT, kFragment});
    graphics.info.renderPass = pass2_;
    graphics.info.pTessellationState = &graphics.patches;
    graphics.assembly.topology = VK_PRIMITIVE_TOPOLOGY_PATCH_LIST;
    return Create(graphics.info) != VK_NULL_HANDLE;
  };
  if (device_.has_ycbcr)
    kinds["ycbcr"] = [this] { return MakeCompute(Stage(kCompute), MakeYcbcrLayout()); };
  if (device_.Has("VK_EXT_shader_module_identifier"))
    kinds["identifier"] = [this] { return MakeByIdentifier(); };
  if (device_.Has("VK_EXT_graphics_pipeline_library")) {
    kinds["fast-link"] = [this] { return MakeFromLibraries(false); };
    kinds["optimised-link"] = [this] { return MakeFromLibraries(true); };
    kinds["inline-code"] = [this] {
      variant_ += 2 << 20;
      VkPipelineShaderStageCreateInfo stage = Stage(kCompute);
      stage.module = VK_NULL_HANDLE;
      stage.pNext = &ShaderOf(kCompute).info;
      return MakeCompute(stage, layout_);
    };
  }
  if (device_.Has("VK_EXT_mesh_shader")) {
    kinds["mesh"] = [this] {
      Graphics graphics(*this,
                        {VK_SHADER_STAGE_TASK_BIT_EXT, VK_SHADER_STAGE_MESH_BIT_EXT, kFragment});
      graphics.info.pVertexInputState = Unused<decltype(&graphics.input)>();
      graphics.info.pInputAssemblyState = Unused<decltype(&graphics.assembly)>();
      return Create(graphics.info) != VK_NULL_HANDLE;
    };
  }
  if (device_.Has("VK_KHR_ray_tracing_pipeline")) {
    kinds["ray-tracing"] = [this] { return MakeRayTracing(false); };
    kinds["ray-tracing-library"] = [this] { return MakeRayTracing(true); };
  }
  return kinds;
}

}  // namespace shadercache::testing
