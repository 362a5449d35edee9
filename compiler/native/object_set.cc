#include "compiler/native/object_set.h"

#include <cstring>
#include <ranges>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/native/shader_check.h"
#include "proto/pipeline_descriptions.h"

namespace shadercache::native {
namespace {

using Object = v1::PipelineObject;
using vulkan::BitsOf;
using vulkan::HandleType;

// In the order of `kObjectKinds`.
constexpr std::array<VkStructureType, kObjectKinds.size()> kTypes = {
    {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
     VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
     VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2,
     VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
     VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
     VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR}};

// A driver would read past its list of attachments.
template <typename Info>
absl::Status CheckAttachments(const Info& pass) {
  for (const auto& subpass : std::span(pass.pSubpasses, pass.subpassCount)) {
    for (const auto& [references, count] :
         {std::pair(subpass.pInputAttachments, subpass.inputAttachmentCount),
          {subpass.pColorAttachments, subpass.colorAttachmentCount},
          {subpass.pResolveAttachments, subpass.colorAttachmentCount},
          {subpass.pDepthStencilAttachment, 1}}) {
      for (const auto& each : std::span(references, references == nullptr ? 0 : count)) {
        if (each.attachment != VK_ATTACHMENT_UNUSED && each.attachment >= pass.attachmentCount)
          return absl::InvalidArgumentError("a subpass uses an attachment that it does not have");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

ObjectSet::ObjectSet(const Device& device, VkPipelineCache cache, CheckedModules& checked)
    : device_(device),
      cache_(cache),
      checked_(checked),
      reader_([this](HandleType type, uint64_t name) -> absl::StatusOr<uint64_t> {
        if (const auto found = handles_.find({type, name}); found != handles_.end())
          return found->second;
        return absl::InvalidArgumentError(absl::StrCat(
            "it uses the object ", absl::Hex(name, absl::kZeroPad16), ", which the capture lacks"));
      }) {}

ObjectSet::~ObjectSet() {
  for (const auto& destroy : std::views::reverse(destructors_)) destroy();
}

template <typename Info, typename... Before>
absl::StatusOr<uint64_t> ObjectSet::Create(const std::string& create, const std::string& destroy,
                                           const Info& info, Before... before) {
  using Allocator = const VkAllocationCallbacks*;
  const std::string name = "vkCreate" + create;
  const auto function =
      device_.Find<VkResult (*)(VkDevice, Before..., const Info*, Allocator, uint64_t*)>(name);
  if (function == nullptr) return absl::FailedPreconditionError("the GPU lacks " + name);
  uint64_t handle = 0;
  RETURN_IF_ERROR(
      Check(function(device_.handle(), before..., &info, nullptr, &handle), name.c_str()));
  destructors_.emplace_back([this, handle, destroy] {
    device_.Find<void (*)(VkDevice, uint64_t, Allocator)>("vkDestroy" + destroy)(device_.handle(),
                                                                                 handle, nullptr);
  });
  return handle;
}

absl::Status ObjectSet::Make(const internal::BuilderRequest::Build& build) {
  const auto& objects = build.pipeline().objects();
  for (int modules = 0; const Object& object : objects) {
    absl::Status made =
        IsModule(object) ? MakeModule(object, build.modules().at(modules++)) : MakeObject(object);
    if (made.ok()) continue;
    if (&object == &*objects.rbegin()) return made;
    return {made.code(), absl::StrCat(LabelOf(object.kind(), object.name()), ": ", made.message())};
  }
  return absl::OkStatus();
}

absl::Status ObjectSet::MakeModule(const Object& object, const std::string& code) {
  std::vector<uint32_t> words(code.size() % sizeof(uint32_t) == 0 ? code.size() / sizeof(uint32_t)
                                                                  : 0);
  code.copy(reinterpret_cast<char*>(words.data()), std::span(words).size_bytes());
  const auto [checked, is_new] = checked_.try_emplace(Digest::Trusted(object.content()));
  if (is_new) checked->second = CheckModule(device_, words);
  RETURN_IF_ERROR(checked->second);
  const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      code.size(), words.data()};
  ASSIGN_OR_RETURN(const uint64_t handle, Create("ShaderModule", "ShaderModule", info));
  handles_[{HandleType::kModule, object.name()}] = handle;
  modules_[handle] = std::move(words);
  return absl::OkStatus();
}

absl::Status ObjectSet::MakeObject(const Object& object) {
  ASSIGN_OR_RETURN(void* const info, reader_.Read(kTypes.at(object.kind() - 1), object.content()));
  const auto make_pass = [&](const char* function, const auto& pass) -> absl::StatusOr<uint64_t> {
    RETURN_IF_ERROR(CheckAttachments(pass));
    ASSIGN_OR_RETURN(const uint64_t handle, Create(function, "RenderPass", pass));
    subpass_counts_[handle] = pass.subpassCount;
    return handle;
  };
  const auto make = [&]() -> absl::StatusOr<uint64_t> {
    constexpr uint32_t kOne = 1;
    switch (object.kind()) {
      case Object::KIND_SAMPLER:
        RETURN_IF_ERROR(InlineConversion(*static_cast<VkSamplerCreateInfo*>(info)));
        return Create("Sampler", "Sampler", *static_cast<VkSamplerCreateInfo*>(info));
      case Object::KIND_SET_LAYOUT:
        return Create("DescriptorSetLayout", "DescriptorSetLayout",
                      *static_cast<VkDescriptorSetLayoutCreateInfo*>(info));
      case Object::KIND_PIPELINE_LAYOUT:
        return Create("PipelineLayout", "PipelineLayout",
                      *static_cast<VkPipelineLayoutCreateInfo*>(info));
      case Object::KIND_RENDER_PASS:
        return make_pass("RenderPass", *static_cast<VkRenderPassCreateInfo*>(info));
      case Object::KIND_RENDER_PASS_2:
        return make_pass("RenderPass2", *static_cast<VkRenderPassCreateInfo2*>(info));
      case Object::KIND_GRAPHICS_PIPELINE: {
        const auto& graphics = *static_cast<VkGraphicsPipelineCreateInfo*>(info);
        RETURN_IF_ERROR(CheckGraphics(graphics));
        return Create("GraphicsPipelines", "Pipeline", graphics, cache_, kOne);
      }
      case Object::KIND_COMPUTE_PIPELINE: {
        const auto& compute = *static_cast<VkComputePipelineCreateInfo*>(info);
        if (compute.layout == VK_NULL_HANDLE) return absl::InvalidArgumentError("it has no layout");
        RETURN_IF_ERROR(CheckStages({&compute.stage, 1}));
        return Create("ComputePipelines", "Pipeline", compute, cache_, kOne);
      }
      default: {
        const auto& rays = *static_cast<VkRayTracingPipelineCreateInfoKHR*>(info);
        RETURN_IF_ERROR(CheckStages({rays.pStages, rays.stageCount}));
        return Create("RayTracingPipelinesKHR", "Pipeline", rays,
                      VkDeferredOperationKHR(VK_NULL_HANDLE), cache_, kOne);
      }
    }
  };
  ASSIGN_OR_RETURN(const uint64_t handle, make());
  handles_[{vulkan::HandleTypeOf(object.kind()), object.name()}] = handle;
  return absl::OkStatus();
}

// A description has the conversion's create info in the chain, where Vulkan has its handle.
absl::Status ObjectSet::InlineConversion(VkSamplerCreateInfo& sampler) {
  for (auto* link = reinterpret_cast<VkBaseOutStructure*>(&sampler); link->pNext != nullptr;
       link = link->pNext) {
    if (link->pNext->sType != VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO) continue;
    auto& conversion = *reinterpret_cast<VkSamplerYcbcrConversionCreateInfo*>(link->pNext);
    const void* const rest = std::exchange(conversion.pNext, nullptr);
    ASSIGN_OR_RETURN(const uint64_t handle,
                     Create("SamplerYcbcrConversion", "SamplerYcbcrConversion", conversion));
    conversions_.push_back({VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO, rest,
                            std::bit_cast<VkSamplerYcbcrConversion>(handle)});
    link->pNext = reinterpret_cast<VkBaseOutStructure*>(&conversions_.back());
  }
  return absl::OkStatus();
}

absl::Status ObjectSet::CheckStages(std::span<const VkPipelineShaderStageCreateInfo> stages) const {
  for (const VkPipelineShaderStageCreateInfo& stage : stages) {
    const auto module = modules_.find(BitsOf(stage.module));
    if (module == modules_.end()) return absl::InvalidArgumentError("a stage has no module");
    RETURN_IF_ERROR(CheckEntryPoint(module->second, stage));
    const VkSpecializationInfo* const constants = stage.pSpecializationInfo;
    if (constants == nullptr) continue;
    for (const VkSpecializationMapEntry& entry :
         std::span(constants->pMapEntries, constants->mapEntryCount)) {
      if (entry.size > constants->dataSize || entry.offset > constants->dataSize - entry.size)
        return absl::InvalidArgumentError("a specialization constant lies outside its data");
    }
  }
  return absl::OkStatus();
}

absl::Status ObjectSet::CheckGraphics(const VkGraphicsPipelineCreateInfo& info) const {
  if (info.renderPass != VK_NULL_HANDLE &&
      info.subpass >= subpass_counts_.at(BitsOf(info.renderPass)))
    return absl::InvalidArgumentError("its render pass has no such subpass");
  if (info.pStages == nullptr && info.stageCount > 0)
    return absl::InvalidArgumentError("it lacks its stages");
  return CheckStages({info.pStages, info.stageCount});
}

}  // namespace shadercache::native
