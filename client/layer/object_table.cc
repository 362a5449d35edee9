#include "client/layer/object_table.h"

#include <algorithm>
#include <cstring>

#include <absl/strings/str_cat.h>

#include "client/layer/ignored_state.h"
#include "proto/identity/checksum.h"
#include "proto/size_limits.h"

namespace shadercache::layer {
namespace {

using Kinds = v1::PipelineObject;
using vulkan::HandleType;

constexpr size_t kMaxIdentifiedBytes = sizeof(void*) == 4 ? 16 * kMiB : 256 * kMiB;

SharedObject Named(Object object) {
  // 0 is the null handle's.
  object.name = std::max<uint64_t>(Xxh3(object.content), 1);
  return std::make_shared<const Object>(std::move(object));
}

template <typename Info>
SharedObject WithSubpasses(Object pass, const Info& info) {
  const auto is_used = [](const auto& reference) {
    return reference.attachment != VK_ATTACHMENT_UNUSED;
  };
  for (const auto& subpass : std::span(info.pSubpasses, info.subpassCount)) {
    pass.subpasses.push_back(
        {std::ranges::any_of(std::span(subpass.pColorAttachments, subpass.colorAttachmentCount),
                             is_used),
         subpass.pDepthStencilAttachment != nullptr && is_used(*subpass.pDepthStencilAttachment)});
  }
  return Named(std::move(pass));
}

}  // namespace

// Fills in what one object uses.
class ObjectTable::Describer final : public vulkan::References {
 public:
  Describer(const ObjectTable& table, Object& object) : table_(table), object_(object) {}

  uint64_t NameOf(HandleType type, const void* place) override {
    const uint64_t handle = vulkan::LoadNumber(place, sizeof(handle));
    // Only a stage has a module.
    SharedObject used =
        type == HandleType::kModule
            ? table_.ModuleOf(*reinterpret_cast<const VkPipelineShaderStageCreateInfo*>(
                  static_cast<const char*>(place) -
                  offsetof(VkPipelineShaderStageCreateInfo, module)))
            : table_.Find(type, handle);
    if (used != nullptr) {
      Note(used->problem);
      return object_.uses.emplace_back(std::move(used))->name;
    }
    // Any other handle that is not known is one that Vulkan ignores.
    if (type == HandleType::kModule) Note("a shader was given only by its module identifier");
    if (type == HandleType::kPipeline) Note("a library was made by a deferred operation");
    return 0;
  }

  std::string_view ConversionOf(const VkSamplerYcbcrConversionInfo& info) override {
    conversion_ = table_.Find(HandleType::kYcbcrConversion, vulkan::BitsOf(info.conversion));
    Note(conversion_ == nullptr ? "a sampler has an unknown conversion" : conversion_->problem);
    return conversion_ == nullptr ? std::string_view("{}") : conversion_->content;
  }

  void NoteUnknownLink(VkStructureType type) override {
    Note(absl::StrCat("a chain has the unknown sType ", static_cast<int>(type)));
  }

 private:
  void Note(const std::string& problem) {
    if (object_.problem.empty()) object_.problem = problem;
  }

  const ObjectTable& table_;
  Object& object_;
  SharedObject conversion_;
};

Object ObjectTable::Write(Kinds::Kind kind, const void* info,
                          const vulkan::Ignored& ignored) const {
  Object object{kind};
  Describer describer(*this, object);
  object.content = vulkan::WriteJson(info, ignored, describer);
  return object;
}

SharedObject ObjectTable::ModuleOf(const VkPipelineShaderStageCreateInfo& stage) const {
  if (stage.module != VK_NULL_HANDLE)
    return Find(HandleType::kModule, vulkan::BitsOf(stage.module));
  if (const auto* const code = vulkan::FindLink<VkShaderModuleCreateInfo>(
          stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO))
    return Describe(*code);
  const auto* const identifier =
      vulkan::FindLink<VkPipelineShaderStageModuleIdentifierCreateInfoEXT>(
          stage.pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
  if (identifier == nullptr || identifier->identifierSize == 0) return nullptr;
  const ReaderLock lock(mutex_);
  const auto found = identified_.find(
      std::string(identifier->pIdentifier, identifier->pIdentifier + identifier->identifierSize));
  return found == identified_.end() ? nullptr : found->second;
}

SharedObject ObjectTable::Describe(const VkShaderModuleCreateInfo& info) const {
  if (info.codeSize == 0 || info.codeSize > kMaxBlobBytes)
    return Named(
        {.kind = Kinds::KIND_SHADER_MODULE, .problem = "a module is empty, or over 64 MiB"});
  return Named({.kind = Kinds::KIND_SHADER_MODULE,
                .content = {reinterpret_cast<const char*>(info.pCode), info.codeSize}});
}

SharedObject ObjectTable::Describe(const VkSamplerYcbcrConversionCreateInfo& info) const {
  return Named(Write(Kinds::KIND_UNSPECIFIED, &info));
}

SharedObject ObjectTable::Describe(const VkSamplerCreateInfo& info) const {
  return Named(Write(Kinds::KIND_SAMPLER, &info));
}

SharedObject ObjectTable::Describe(const VkDescriptorSetLayoutCreateInfo& info) const {
  return Named(Write(Kinds::KIND_SET_LAYOUT, &info, IgnoredIn(info)));
}

SharedObject ObjectTable::Describe(const VkPipelineLayoutCreateInfo& info) const {
  return Named(Write(Kinds::KIND_PIPELINE_LAYOUT, &info));
}

SharedObject ObjectTable::Describe(const VkRenderPassCreateInfo& info) const {
  return WithSubpasses(Write(Kinds::KIND_RENDER_PASS, &info), info);
}

SharedObject ObjectTable::Describe(const VkRenderPassCreateInfo2& info) const {
  return WithSubpasses(Write(Kinds::KIND_RENDER_PASS_2, &info), info);
}

SharedObject ObjectTable::Describe(const VkGraphicsPipelineCreateInfo& info) const {
  if (vulkan::FindLink<char>(
          info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_SHADER_GROUPS_CREATE_INFO_NV) != nullptr)
    return Named({.kind = Kinds::KIND_GRAPHICS_PIPELINE,
                  .problem = "it has shader groups of VK_NV_device_generated_commands"});
  const GraphicsState state =
      StateOf(info, blends_coherently_,
              [this](HandleType type, uint64_t handle) { return Find(type, handle); });
  Object pipeline = Write(Kinds::KIND_GRAPHICS_PIPELINE, &info, state.ignored);
  pipeline.discards = state.discards;
  return Named(std::move(pipeline));
}

SharedObject ObjectTable::Describe(const VkComputePipelineCreateInfo& info) const {
  return Named(Write(Kinds::KIND_COMPUTE_PIPELINE, &info));
}

SharedObject ObjectTable::Describe(const VkRayTracingPipelineCreateInfoKHR& info) const {
  return Named(Write(Kinds::KIND_RAY_TRACING_PIPELINE, &info));
}

void ObjectTable::Add(HandleType type, uint64_t handle, SharedObject object) {
  const WriterLock lock(mutex_);
  Entry& entry = objects_[{type, handle}];
  entry = {std::move(object), entry.count + 1};
}

void ObjectTable::Remove(HandleType type, uint64_t handle) {
  const WriterLock lock(mutex_);
  if (const auto found = objects_.find({type, handle});
      found != objects_.end() && --found->second.count == 0)
    objects_.erase(found);
}

SharedObject ObjectTable::Find(HandleType type, uint64_t handle) const {
  const ReaderLock lock(mutex_);
  const auto found = objects_.find({type, handle});
  return found == objects_.end() ? nullptr : found->second.object;
}

void ObjectTable::AddIdentifier(const VkShaderModuleIdentifierEXT& identifier,
                                const SharedObject& module) {
  const WriterLock lock(mutex_);
  if (module == nullptr || identified_bytes_ + module->content.size() > kMaxIdentifiedBytes) return;
  const size_t bytes = module->content.size();
  if (identified_
          .try_emplace(
              std::string(identifier.identifier, identifier.identifier + identifier.identifierSize),
              module)
          .second)
    identified_bytes_ += bytes;
}

}  // namespace shadercache::layer
