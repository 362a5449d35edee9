#include "compiler/native/device.h"

#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "compiler/native/device_tables.h"
#include "proto/vulkan/key_features.h"

#define INSTANCE_FUNCTION(name) reinterpret_cast<PFN_##name>(find_in_instance_(instance_, #name))

namespace shadercache::native {
namespace {

// Extensions with these words need a window or another process, conflict with others, or have the
// driver compile for debugging, which no game's pipelines would then hit.
constexpr std::array kUnwantedWords = {"address_binding",
                                       "anti_lag",
                                       "cuda",
                                       "debug",
                                       "device_fault",
                                       "diagnostic",
                                       "display",
                                       "executable_properties",
                                       "EXT_buffer_device_address",
                                       "external",
                                       "hdr_metadata",
                                       "low_latency",
                                       "negative_viewport",
                                       "NVX",
                                       "optical_flow",
                                       "performance",
                                       "pipeline_binary",
                                       "present",
                                       "shader_info",
                                       "swapchain",
                                       "validation",
                                       "video"};

std::vector<std::string> WordsOf(const char* text) {
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

// A structure of features, by their names.
struct Features {
  VkBaseOutStructure* link() { return reinterpret_cast<VkBaseOutStructure*>(memory.data()); }
  VkBool32* values() { return reinterpret_cast<VkBool32*>(link() + 1); }

  std::vector<std::string> names;
  std::vector<uint64_t> memory;
};

// The structures that the providers have. One whose features a version of Vulkan has gathered into
// a larger one is left out, since a chain may not have both.
std::list<Features> ChainOf(const std::set<std::string>& providers) {
  std::vector<vulkan::FeatureStructure> structures = {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                                       sizeof(VkPhysicalDeviceFeatures2),
                                                       vulkan::kCoreFeatures, ""}};
  std::ranges::copy_if(
      vulkan::kFeatureStructures, std::back_inserter(structures), [&](const auto& each) {
        return std::ranges::any_of(WordsOf(each.providers), [&](const std::string& name) {
          return providers.contains(name);
        });
      });
  const auto is_of_version = [](const vulkan::FeatureStructure& each) {
    return !absl::StrContains(each.providers, "VK_KHR") &&
           !absl::StrContains(each.providers, "VK_EXT") &&
           absl::StrContains(each.providers, "VK_VERSION");
  };
  std::ranges::stable_sort(structures.begin() + 1, structures.end(), std::greater(),
                           [&](const auto& each) { return is_of_version(each) ? each.size : 0; });
  std::list<Features> chain;
  std::set<std::string> gathered;
  for (const vulkan::FeatureStructure& structure : structures) {
    std::vector<std::string> names = WordsOf(structure.features);
    if (std::ranges::all_of(names,
                            [&](const std::string& name) { return gathered.contains(name); }))
      continue;
    if (is_of_version(structure)) gathered.insert(names.begin(), names.end());
    Features* const last = chain.empty() ? nullptr : &chain.back();
    Features& features = chain.emplace_back(
        Features{std::move(names), std::vector<uint64_t>(structure.size / 8 + 1)});
    features.link()->sType = structure.type;
    if (last != nullptr) last->link()->pNext = features.link();
  }
  return chain;
}

}  // namespace

absl::Status Check(VkResult result, const char* function) {
  if (result == VK_SUCCESS) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(function, " gave VkResult ", static_cast<int>(result)));
}

absl::StatusOr<std::unique_ptr<Device>> Device::Open(
    const internal::BuilderRequest::Open& request) {
  std::unique_ptr<Device> device(new Device);
  // Asking for features takes Vulkan 1.1.
  const uint32_t api_version =
      VK_MAKE_API_VERSION(0, 1,
                          std::clamp<uint32_t>(VK_API_VERSION_MINOR(request.setup().api_version()),
                                               1, VK_API_VERSION_MINOR(VK_HEADER_VERSION_COMPLETE)),
                          0);
  RETURN_IF_ERROR(device->Choose(request, api_version));
  if (request.has_setup())
    RETURN_IF_ERROR(
        device->Create(request.setup(), std::min(api_version, device->properties_.apiVersion)));
  return device;
}

absl::Status Device::Choose(const internal::BuilderRequest::Open& request, uint32_t api_version) {
  void* const loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (loader == nullptr) return absl::FailedPreconditionError(dlerror());
  find_in_instance_ =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
  const v1::PipelineApplication& game = request.application();
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
  };
  const VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      nullptr,
                                      or_null(game.application_name()),
                                      game.application_version(),
                                      or_null(game.engine_name()),
                                      game.engine_version(),
                                      api_version};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  const VkResult created = INSTANCE_FUNCTION(vkCreateInstance)(&info, nullptr, &instance_);
  if (created == VK_ERROR_INCOMPATIBLE_DRIVER)
    return absl::FailedPreconditionError("the Vulkan loader finds no driver");
  RETURN_IF_ERROR(Check(created, "vkCreateInstance"));

  std::array<VkPhysicalDevice, 32> found{};
  uint32_t count = found.size();
  if (INSTANCE_FUNCTION(vkEnumeratePhysicalDevices)(instance_, &count, found.data()) < 0) count = 0;
  const auto rank = [](const VkPhysicalDeviceProperties& each) {
    return std::tuple(each.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                      each.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU, each.apiVersion);
  };
  for (VkPhysicalDevice each : std::span(found).first(count)) {
    VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    INSTANCE_FUNCTION(vkGetPhysicalDeviceProperties2)(each, &all);
    const std::string name =
        absl::StrCat(all.properties.deviceName, ", ", driver.driverName, " ", driver.driverInfo);
    if (!absl::StrContains(absl::AsciiStrToLower(name), absl::AsciiStrToLower(request.device())) ||
        (physical_ != VK_NULL_HANDLE && rank(all.properties) <= rank(properties_)))
      continue;
    physical_ = each;
    properties_ = all.properties;
    name_ = name;
  }
  if (physical_ != VK_NULL_HANDLE) return absl::OkStatus();
  return absl::FailedPreconditionError(
      request.device().empty() ? "the driver finds no GPU" : "no GPU is named " + request.device());
}

absl::Status Device::Create(const v1::DeviceSetup& setup, uint32_t api_version) {
  std::vector<VkExtensionProperties> available(1024);
  uint32_t count = available.size();
  INSTANCE_FUNCTION(vkEnumerateDeviceExtensionProperties)(physical_, nullptr, &count,
                                                          available.data());
  for (const VkExtensionProperties& each : std::span(available).first(count))
    supported_.insert(each.extensionName);

  std::vector<const char*> extensions;
  std::ranges::copy_if(
      vulkan::kDeviceExtensions, std::back_inserter(extensions), [&](const char* name) {
        return supported_.contains(name) &&
               std::ranges::none_of(
                   kUnwantedWords, [&](const char* word) { return absl::StrContains(name, word); });
      });
  std::set<std::string> providers(extensions.begin(), extensions.end());
  for (uint32_t minor = 0; minor <= VK_API_VERSION_MINOR(api_version); ++minor)
    providers.insert(absl::StrCat("VK_VERSION_1_", minor));

  std::list<Features> chain = ChainOf(providers);
  INSTANCE_FUNCTION(vkGetPhysicalDeviceFeatures2)(
      physical_, reinterpret_cast<VkPhysicalDeviceFeatures2*>(chain.front().link()));
  for (Features& features : chain) {
    for (VkBool32* value = features.values(); const std::string& name : features.names) {
      if (*value != VK_FALSE) supported_.insert(name);
      const bool is_wanted = vulkan::IsKeyFeature(name)
                                 ? std::ranges::count(setup.features(), name) > 0
                                 : !absl::StrContains(name, "CaptureReplay");
      *value++ &= is_wanted ? VK_TRUE : VK_FALSE;
    }
  }
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = chain.front().link(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  find_ = INSTANCE_FUNCTION(vkGetDeviceProcAddr);
  return Check(INSTANCE_FUNCTION(vkCreateDevice)(physical_, &info, nullptr, &handle_),
               "vkCreateDevice");
}

}  // namespace shadercache::native
