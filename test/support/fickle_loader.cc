// Stands in for the Vulkan loader. While the file that LOSE_DEVICE_WHILE names is there, a wait for
// the device loses it, and as with a real one, for good. While that of NEVER_OPEN_WHILE is, no
// instance is made. fickle_driver.h has the faults that a module sets off.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <vulkan/vulkan.h>

#include "test/support/fickle_driver.h"

namespace {

using namespace shadercache::testing;

PFN_vkGetDeviceProcAddr real_device_function;
PFN_vkWaitForFences real_wait;
PFN_vkCreateShaderModule real_create;
VkDevice lost;

bool IsSignUp(const char* variable) {
  const char* sign = std::getenv(variable);
  return sign != nullptr && access(sign, F_OK) == 0;
}

// A real driver's timers go on ticking.
void HangWhile(const char* variable) {
  while (IsSignUp(variable)) usleep(50'000);
}

VkResult Wait(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t time) {
  const VkResult result = real_wait(device, count, fences, all, time);
  if (IsSignUp("LOSE_DEVICE_WHILE")) lost = device;
  return device == lost ? VK_ERROR_DEVICE_LOST : result;
}

VkResult Create(VkDevice device, const VkShaderModuleCreateInfo* info,
                const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  const size_t count = info->codeSize / sizeof(uint32_t);
  std::vector<uint32_t> words(info->pCode, info->pCode + count);
  if (std::ranges::count(words, kHangWord) > 0) HangWhile("HANG_WHILE");
  if (std::ranges::count(words, kCrashWord) > 0) std::abort();
  std::ranges::replace(words, kMiscompiledWord, kMiscompiledWord + 1);
  VkShaderModuleCreateInfo changed = *info;
  changed.pCode = words.data();
  return real_create(device, &changed, allocator, module);
}

PFN_vkVoidFunction DeviceFunction(VkDevice device, const char* name) {
  const PFN_vkVoidFunction real = real_device_function(device, name);
  if (std::string_view(name) == "vkCreateShaderModule") {
    real_create = reinterpret_cast<PFN_vkCreateShaderModule>(real);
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
  if (std::string_view(pName) == "vkCreateInstance") HangWhile("NEVER_OPEN_WHILE");
  if (std::string_view(pName) != "vkGetDeviceProcAddr") return real(instance, pName);
  real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(real(instance, pName));
  return reinterpret_cast<PFN_vkVoidFunction>(DeviceFunction);
}
