#include "compiler/native/builder.h"

#include "base/status_macros.h"
#include "compiler/native/object_set.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"

namespace shadercache::native {
namespace {

// Asking a cache for its size takes longer the more it holds.
constexpr size_t kPipelinesBetweenSizes = 16;
constexpr size_t kChunkBytes = 16 << 20;

}  // namespace

internal::BuilderReply Builder::Answer(const internal::BuilderRequest& request) {
  internal::BuilderReply reply;
  if (const absl::Status status = Run(request, reply); !status.ok()) {
    reply.mutable_error()->set_code(static_cast<int>(status.code()));
    reply.mutable_error()->set_message(ShortName(std::string(status.message())));
  }
  reply.set_cache_bytes(cache_bytes_);
  return reply;
}

absl::Status Builder::Run(const internal::BuilderRequest& request, internal::BuilderReply& reply) {
  if (request.has_open()) {
    ASSIGN_OR_RETURN(device_, Device::Open(request.open()));
    const VkPhysicalDeviceProperties& properties = device_->properties();
    reply.set_device(ValidUtf8(device_->name()));
    v1::VulkanDriver& driver = *reply.mutable_driver();
    driver.set_vendor_id(properties.vendorID);
    driver.set_device_id(properties.deviceID);
    driver.set_driver_version(properties.driverVersion);
    driver.set_pipeline_cache_uuid(properties.pipelineCacheUUID, VK_UUID_SIZE);
    return absl::OkStatus();
  }
  if (device_ == nullptr || device_->handle() == VK_NULL_HANDLE ||
      (cache_ == VK_NULL_HANDLE && !request.has_start()))
    return absl::InternalError("the builder was given a step too early");
  VkDevice handle = device_->handle();
  const auto destroy = DEVICE_FUNCTION(*device_, vkDestroyPipelineCache);
  if (request.has_start()) {
    destroy(handle, std::exchange(cache_, VK_NULL_HANDLE), nullptr);
    checked_modules_.clear();
    built_ = cache_bytes_ = 0;
    ASSIGN_OR_RETURN(cache_, MakeCache(""));
    return absl::OkStatus();
  }
  if (request.has_merge()) {
    ASSIGN_OR_RETURN(VkPipelineCache other, MakeCache(request.merge()));
    const VkResult merged =
        DEVICE_FUNCTION(*device_, vkMergePipelineCaches)(handle, cache_, 1, &other);
    destroy(handle, other, nullptr);
    return Check(merged, "vkMergePipelineCaches");
  }
  if (request.has_take()) return Take(request.take(), reply);
  RETURN_IF_ERROR(ObjectSet(*device_, cache_, checked_modules_).Make(request.build()));
  if (++built_ % kPipelinesBetweenSizes == 1)
    DEVICE_FUNCTION(*device_, vkGetPipelineCacheData)(handle, cache_, &cache_bytes_, nullptr);
  return absl::OkStatus();
}

absl::StatusOr<VkPipelineCache> Builder::MakeCache(std::string_view data) const {
  const VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0,
                                       data.size(), data.data()};
  VkPipelineCache cache = VK_NULL_HANDLE;
  RETURN_IF_ERROR(Check(
      DEVICE_FUNCTION(*device_, vkCreatePipelineCache)(device_->handle(), &info, nullptr, &cache),
      "vkCreatePipelineCache"));
  return cache;
}

absl::Status Builder::Take(uint64_t offset, internal::BuilderReply& reply) {
  if (offset == 0) {
    const auto get = DEVICE_FUNCTION(*device_, vkGetPipelineCacheData);
    RETURN_IF_ERROR(
        Check(get(device_->handle(), cache_, &cache_bytes_, nullptr), "vkGetPipelineCacheData"));
    data_.resize(cache_bytes_);
    RETURN_IF_ERROR(Check(get(device_->handle(), cache_, &cache_bytes_, data_.data()),
                          "vkGetPipelineCacheData"));
    data_.resize(cache_bytes_);
  }
  reply.set_chunk(data_.substr(std::min<uint64_t>(offset, data_.size()), kChunkBytes));
  if (offset + kChunkBytes >= data_.size()) std::string().swap(data_);
  return absl::OkStatus();
}

}  // namespace shadercache::native
