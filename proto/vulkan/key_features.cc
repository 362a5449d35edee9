#include "proto/vulkan/key_features.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "proto/vulkan/json_writer.h"

namespace shadercache::vulkan {
namespace {

constexpr char kRobustBufferAccess[] = "robustBufferAccess";

}  // namespace

bool IsKeyFeature(std::string_view name) {
  return name == kRobustBufferAccess ||
         std::ranges::any_of(kKeyFeatures,
                             [&](const KeyFeature& each) { return each.name == name; });
}

v1::DeviceSetup SetupOf(uint32_t api_version, const std::set<std::string>& features) {
  v1::DeviceSetup setup;
  // 0 stands for Vulkan 1.0.
  setup.set_api_version(VK_MAKE_API_VERSION(0, 1, VK_API_VERSION_MINOR(api_version), 0));
  for (const std::string& name : features) {
    if (IsKeyFeature(name)) setup.add_features(name);
  }
  return setup;
}

v1::DeviceSetup SetupOf(uint32_t api_version, const VkDeviceCreateInfo& device) {
  std::set<std::string> features;
  const auto* const features2 = FindLink<VkPhysicalDeviceFeatures2>(
      device.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  const VkPhysicalDeviceFeatures* const core =
      features2 != nullptr ? &features2->features : device.pEnabledFeatures;
  if (core != nullptr && core->robustBufferAccess != VK_FALSE) features.insert(kRobustBufferAccess);
  for (const KeyFeature& feature : kKeyFeatures) {
    const char* const link = FindLink<char>(device.pNext, feature.type);
    if (link != nullptr && LoadNumber(link + feature.offset, sizeof(VkBool32)) != 0)
      features.insert(feature.name);
  }
  return SetupOf(api_version, features);
}

std::string ApplicationEntryOf(const v1::PipelineApplication& application,
                               const v1::DeviceSetup& setup) {
  const auto is_on = [&](const char* name) {
    return std::ranges::count(setup.features(), std::string(name));
  };
  std::map<VkStructureType, std::string> members;
  std::set<VkStructureType> used;
  for (const KeyFeature& feature : kKeyFeatures) {
    absl::StrAppend(&members[feature.type], ",\"", feature.name, "\":", is_on(feature.name));
    if (feature.is_in_captures && is_on(feature.name) > 0) used.insert(feature.type);
  }
  const std::string chain = absl::StrJoin(used, ",", [&](std::string* out, VkStructureType type) {
    absl::StrAppend(out, "{\"sType\":", static_cast<int>(type), members[type], "}");
  });
  std::string others;
  for (const std::string& name : setup.features())
    absl::StrAppend(&others, name == kRobustBufferAccess ? "" : ",\"" + name + "\":1");
  // Fossilize passes over the key "shadercache" and those others, among which are features that it
  // does not know.
  return absl::StrCat(
      R"({"version":6,"applicationInfo":{"shadercache":)", JsonString(application.name()),
      ",\"applicationName\":", JsonString(application.application_name()),
      ",\"engineName\":", JsonString(application.engine_name()),
      ",\"applicationVersion\":", application.application_version(),
      ",\"engineVersion\":", application.engine_version(), ",\"apiVersion\":", setup.api_version(),
      R"(},"physicalDeviceFeatures":{"robustBufferAccess":)", is_on(kRobustBufferAccess), others,
      ",\"pNext\":[", chain, "]}}");
}

}  // namespace shadercache::vulkan
