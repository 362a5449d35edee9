#pragma once

#include <map>

#include "compiler/verifier/gpu/device.h"

namespace shadercache::verifier {

/// The device memory that every job uses in turn, since allocating it costs more than a trial.
class Memory {
 public:
  /// Holds the states and results of one submission.
  static constexpr VkDeviceSize kStagingBytes = 32 << 20;

  /// `device` must outlive it.
  static absl::StatusOr<std::unique_ptr<Memory>> Create(Device& device);

  /// Where shaders find the state.
  VkBuffer state() const { return state_; }
  /// 0 if the device has no device addresses.
  VkDeviceAddress state_address() const { return state_address_; }
  VkBuffer staging() const { return staging_; }
  char* staging_bytes() const { return staging_bytes_; }

  /// Binds an image to the next free space. Returns Unimplemented if there is none.
  absl::Status Bind(VkImage image);
  /// Frees that space. Every image that was bound must be gone.
  void ReleaseImages();

 private:
  struct Arena {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkDeviceSize used = 0;
  };

  explicit Memory(Device& device) : scope_(device) {}

  absl::Status Open();
  absl::StatusOr<uint32_t> FindType(uint32_t allowed, VkMemoryPropertyFlags needed,
                                    VkMemoryPropertyFlags preferred) const;
  absl::StatusOr<VkDeviceMemory> Allocate(uint32_t type, VkDeviceSize size, bool addressable);
  absl::StatusOr<VkDeviceMemory> Back(VkBuffer buffer, VkMemoryPropertyFlags needed,
                                      VkMemoryPropertyFlags preferred, bool addressable);

  Scope scope_;
  VkBuffer state_ = VK_NULL_HANDLE;
  VkDeviceAddress state_address_ = 0;
  VkBuffer staging_ = VK_NULL_HANDLE;
  char* staging_bytes_ = nullptr;
  // By memory type.
  std::map<uint32_t, Arena> image_arenas_;
};

}  // namespace shadercache::verifier
