// Stands in for a game. It makes pipelines, and prints as JSON how many of each kind the driver
// gave it.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>

#include <nlohmann/json.hpp>

#include "shadercache/vulkan.hpp"
#include "test/game/scene.h"

namespace shadercache::testing {
namespace {

struct Play {
  GameDevice::Options device{"game"};
  Scene::Options scene;
  std::vector<std::string> kinds;
  uint32_t first = 0;
  uint32_t count = 1;
  std::string cache_file;
  bool forbids_compiling = false;
  bool uses_library = false;
  bool pauses = false;
  bool exits_abruptly = false;
};

VkPipelineCache LoadCache(const Play& play, const GameDevice& device,
                          const shc::PipelineCaches& caches) {
  if (play.cache_file.empty() && !play.uses_library) return VK_NULL_HANDLE;
  std::ifstream file(play.cache_file, std::ios::binary);
  VkPipelineCache cache = caches.Create(std::string(std::istreambuf_iterator<char>(file), {}));
  if (play.uses_library) {
    shc::Client().FetchVulkanPipelines(
        shc::VulkanCacheOf(device.properties, play.device.application.c_str(), nullptr),
        SHC_FOREVER, [&](std::string_view part) { caches.Add(cache, part); });
  }
  return cache;
}

void Run(Play play) {
  using Clock = std::chrono::steady_clock;
  const GameDevice device(play.device);
  const Clock::time_point start = Clock::now();
  const shc::PipelineCaches caches(device.handle, vkGetDeviceProcAddr);
  play.scene.cache = LoadCache(play, device, caches);
  if (play.forbids_compiling)
    play.scene.flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  Scene scene(device, play.scene);
  std::map<std::string, int> made;
  for (uint32_t variant = play.first; variant < play.first + play.count; ++variant) {
    for (const auto& [name, make] : scene.Kinds()) {
      scene.Specialize(variant);
      if (play.kinds.empty() || std::ranges::count(play.kinds, name) > 0)
        made[name] += make() ? 1 : 0;
    }
  }
  std::cout << nlohmann::json{{"made", made},
                              {"seconds",
                               std::chrono::duration<double>(Clock::now() - start).count()}}
            << '\n'
            << std::flush;
  if (play.pauses) std::cin.get();
  if (play.exits_abruptly) std::exit(0);
  if (!play.cache_file.empty())
    std::ofstream(play.cache_file, std::ios::binary) << caches.MergedData("", play.scene.cache);
  caches.Destroy(play.scene.cache);
}

int Main(int argc, char** argv) {
  Play play;
  CLI::App app;
  app.add_option("shaders", play.scene.shaders, "The folder of the SPIR-V")->required();
  app.add_option("--name", play.device.application);
  app.add_option("--kinds", play.kinds)->delimiter(',');
  app.add_option("--first", play.first, "The first variant");
  app.add_option("--count", play.count, "The variants of each kind");
  app.add_option("--cache", play.cache_file, "Its own cache, which it loads and saves");
  app.add_flag("--forbid-compiling", play.forbids_compiling);
  app.add_flag("--library", play.uses_library, "Fetch the farm's pipelines through the library");
  app.add_flag("--more-features", play.device.has_more_features);
  app.add_flag("--allocator", play.device.has_allocator);
  app.add_flag("--garbage", play.scene.leaves_garbage);
  app.add_flag("--pause", play.pauses, "Wait for a letter or the end of standard input");
  app.add_flag("--exit-abruptly", play.exits_abruptly);
  CLI11_PARSE(app, argc, argv);
  Run(play);
  return 0;
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) try {
  return shadercache::testing::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
