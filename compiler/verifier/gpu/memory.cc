#include "compiler/verifier/gpu/memory.h"

#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {
namespace {

// Devices pad small images a great deal.
constexpr VkDeviceSize kImageArenaBytes = 64 << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<Memory>> Memory::Create(Device& device) {
  std::unique_ptr<Memory> memory(new Memory(device));
  RETURN_IF_ERROR(memory->Open());
  return memory;
}

absl::Status Memory::Open() {
  VkDevice device = scope_.device().handle();
  const bool addressable = scope_.device().features().v12.bufferDeviceAddress != VK_FALSE;
  VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = kStagingBytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  ASSIGN_OR_RETURN(staging_, CREATE_OWNED(scope_, Buffer, info));
  ASSIGN_OR_RETURN(
      VkDeviceMemory host_memory,
      Back(staging_, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
           VK_MEMORY_PROPERTY_HOST_CACHED_BIT, false));
  void* mapped = nullptr;
  RETURN_IF_ERROR(Checked(
      "vkMapMemory", scope_.vk().vkMapMemory(device, host_memory, 0, VK_WHOLE_SIZE, 0, &mapped)));
  staging_bytes_ = static_cast<char*>(mapped);

  info.size = kMaxStateBytes;
  info.usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
  if (addressable) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  ASSIGN_OR_RETURN(state_, CREATE_OWNED(scope_, Buffer, info));
  RETURN_IF_ERROR(Back(state_, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, addressable).status());
  if (addressable) {
    const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = state_};
    state_address_ = scope_.vk().vkGetBufferDeviceAddress(device, &address);
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> Memory::FindType(uint32_t allowed, VkMemoryPropertyFlags needed,
                                          VkMemoryPropertyFlags preferred) const {
  VkPhysicalDeviceMemoryProperties properties;
  vkGetPhysicalDeviceMemoryProperties(scope_.device().physical(), &properties);
  for (const VkMemoryPropertyFlags wanted : {needed | preferred, needed}) {
    for (uint32_t i = 0; i < properties.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) != 0 && (properties.memoryTypes[i].propertyFlags & wanted) == wanted) {
        return i;
      }
    }
  }
  return absl::UnimplementedError("the device has no suitable memory");
}

absl::StatusOr<VkDeviceMemory> Memory::Allocate(uint32_t type, VkDeviceSize size,
                                                bool addressable) {
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .pNext = addressable ? &flags : nullptr,
                                  .allocationSize = size,
                                  .memoryTypeIndex = type};
  return scope_.Create("vkAllocateMemory", scope_.vk().vkAllocateMemory, scope_.vk().vkFreeMemory,
                       info);
}

absl::StatusOr<VkDeviceMemory> Memory::Back(VkBuffer buffer, VkMemoryPropertyFlags needed,
                                            VkMemoryPropertyFlags preferred, bool addressable) {
  VkDevice device = scope_.device().handle();
  VkMemoryRequirements needs;
  scope_.vk().vkGetBufferMemoryRequirements(device, buffer, &needs);
  ASSIGN_OR_RETURN(const uint32_t type, FindType(needs.memoryTypeBits, needed, preferred));
  ASSIGN_OR_RETURN(VkDeviceMemory memory, Allocate(type, needs.size, addressable));
  RETURN_IF_ERROR(
      Checked("vkBindBufferMemory", scope_.vk().vkBindBufferMemory(device, buffer, memory, 0)));
  return memory;
}

absl::Status Memory::Bind(VkImage image) {
  VkDevice device = scope_.device().handle();
  VkMemoryRequirements needs;
  scope_.vk().vkGetImageMemoryRequirements(device, image, &needs);
  ASSIGN_OR_RETURN(const uint32_t type,
                   FindType(needs.memoryTypeBits, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
  Arena& arena = image_arenas_[type];
  if (arena.memory == VK_NULL_HANDLE) {
    ASSIGN_OR_RETURN(arena.memory, Allocate(type, kImageArenaBytes, false));
  }
  const VkDeviceSize offset =
      (arena.used + needs.alignment - 1) / needs.alignment * needs.alignment;
  if (offset + needs.size > kImageArenaBytes) {
    return absl::UnimplementedError("its images need more memory than the verifier provides");
  }
  arena.used = offset + needs.size;
  return Checked("vkBindImageMemory",
                 scope_.vk().vkBindImageMemory(device, image, arena.memory, offset));
}

void Memory::ReleaseImages() {
  for (auto& [type, arena] : image_arenas_) arena.used = 0;
}

}  // namespace shadercache::verifier
