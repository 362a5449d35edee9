// Stands in for the Vulkan loader. While the file that LOSE_DEVICE_WHILE names is there, a wait for
// the device loses it, and as with a real one, for good. While that of HANG_WHILE is, a process's
// second compute pipeline is never made: that is the candidate's. While that of NEVER_OPEN_WHILE
// is, no instance is.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include <vulkan/vulkan.h>

namespace {

PFN_vkGetDeviceProcAddr real_device_function;
PFN_vkWaitForFences real_wait;
PFN_vkCreateComputePipelines real_create;
VkDevice lost;

bool IsSignUp(const char* variable) {
  const char* sign = std::getenv(variable);
  return sign != nullptr && access(sign, F_OK) == 0;
}

// A real driver's timers go on ticking.
[[noreturn]] void Hang() {
  for (;;) usleep(250'000);
}

VkResult Wait(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t time) {
  const VkResult result = real_wait(device, count, fences, all, time);
  if (IsSignUp("LOSE_DEVICE_WHILE")) lost = device;
  return device == lost ? VK_ERROR_DEVICE_LOST : result;
}

VkResult Create(VkDevice device, VkPipelineCache cache, uint32_t count,
                const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                VkPipeline* pipelines) {
  static int made = 0;
  if (IsSignUp("HANG_WHILE") && ++made == 2) Hang();
  return real_create(device, cache, count, infos, allocator, pipelines);
}

PFN_vkVoidFunction DeviceFunction(VkDevice device, const char* name) {
  const PFN_vkVoidFunction real = real_device_function(device, name);
  if (std::string_view(name) == "vkCreateComputePipelines") {
    real_create = reinterpret_cast<PFN_vkCreateComputePipelines>(real);
    return reinterpret_cast<PFN_vkVoidFunction>(Create);
  }
  if (std::string_view(name) != "vkWaitForFences") return real;
  // A new device may have the address of the lost one.
  lost = nullptr;
  real_wait = reinterpret_cast<PFN_vkWaitForFences>(real);
  return reinterpret_cast<PFN_vkVoidFunction>(Wait);
}

}  // namespace

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* pName) {
  static const auto real = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  if (std::string_view(pName) == "vkCreateInstance" && IsSignUp("NEVER_OPEN_WHILE")) Hang();
  if (std::string_view(pName) != "vkGetDeviceProcAddr") return real(instance, pName);
  real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(real(instance, pName));
  return reinterpret_cast<PFN_vkVoidFunction>(DeviceFunction);
}
