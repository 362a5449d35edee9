// How much faster are the corpus's compute pipelines made with a driver cache from the daemon? Each
// making has a process of its own, with the driver's disk cache off. Lavapipe's caches hold
// nothing, so this takes a real GPU.

#include <iostream>
#include <map>
#include <sstream>

#include "compiler/passes/hide_source_language.h"
#include "compiler/spirv/parse.h"
#include "compiler/spirv/reflect.h"
#include "compiler/verifier/gpu/device.h"
#include "compiler/verifier/gpu/instance.h"
#include "shadercache/vulkan.hpp"
#include "test/bench/timing.h"
#include "test/support/engine.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

using absl::StrFormat;
using verifier::Scope;

struct Compute {
  std::string code;
  std::string entry_point;
  VkPipelineLayout layout;
};

VkPipelineLayout LayoutOf(Scope& scope, const v1::Reflection& reflection) {
  std::vector<std::map<uint32_t, VkDescriptorSetLayoutBinding>> sets;
  for (const v1::Binding& each : reflection.bindings()) {
    const auto type = static_cast<VkDescriptorType>(each.descriptor_type());
    sets.resize(std::max<size_t>(sets.size(), each.set() + 1));
    sets[each.set()][each.binding()] = {each.binding(), type, std::max(each.count(), 1U),
                                        VK_SHADER_STAGE_COMPUTE_BIT};
  }
  std::vector<VkDescriptorSetLayout> layouts;
  for (const auto& set : sets) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    bindings.reserve(set.size());
    for (const auto& [number, binding] : set) bindings.push_back(binding);
    const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               nullptr, 0, static_cast<uint32_t>(bindings.size()),
                                               bindings.data()};
    layouts.push_back(CREATE_OWNED(scope, DescriptorSetLayout, info).value());
  }
  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 scope.device().features().limits().maxPushConstantsSize};
  const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        nullptr,
                                        0,
                                        static_cast<uint32_t>(layouts.size()),
                                        layouts.data(),
                                        1,
                                        &push};
  return CREATE_OWNED(scope, PipelineLayout, info).value();
}

void MakePipeline(Scope& scope, VkPipelineCache cache, const Compute& shader) {
  const VkShaderModuleCreateInfo module{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        shader.code.size(),
                                        reinterpret_cast<const uint32_t*>(shader.code.data())};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, CREATE_OWNED(scope, ShaderModule, module).value(),
                shader.entry_point.c_str()},
      .layout = shader.layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  if (scope.vk().vkCreateComputePipelines(scope.device().handle(), cache, 1, &info, nullptr,
                                          &pipeline) != VK_SUCCESS)
    throw std::runtime_error("the driver refused a pipeline");
  scope.Own(pipeline, scope.vk().vkDestroyPipeline);
}

// Prints the microseconds from the fetch to the last pipeline, and the bytes that were fetched. The
// server "none" leaves it all to the layer, if that is on.
void MakeAll(const fs::path& folder, const std::string& server, const char* slot) {
  const auto instance = verifier::Instance::Create(/*validation_layer=*/false).value();
  const auto device = verifier::Device::Create(instance->Choose("").value()).value();
  Scope scope(*device);
  std::vector<Compute> shaders;
  for (const fs::path& path : ModulesIn(folder)) {
    const spirv::Module module = spirv::Parse(ReadFile(path)).value();
    const v1::Reflection reflection = Reflect(spirv::Index(module)).value();
    shaders.push_back(
        {ReadFile(path), reflection.entry_points(0).name(), LayoutOf(scope, reflection)});
  }
  const shc::Client client(ClientDesc(server));
  const shc::PipelineCaches caches(device->handle(), vkGetDeviceProcAddr);
  const auto name = shc::VulkanCacheOf(device->features().properties.properties, "bench", slot);
  shc::Result fetched;
  VkPipelineCache cache = VK_NULL_HANDLE;
  const double micros = Micros([&] {
    fetched = client.FetchVulkanCache(name, kAmple);
    cache = caches.Create(shc::Bytes(fetched));
    for (const Compute& shader : shaders) MakePipeline(scope, cache, shader);
  });
  client.PublishVulkanCache(name, kAmple,
                            [&](auto theirs) { return caches.MergedData(theirs, cache); });
  caches.Destroy(cache);
  std::cout << micros << ' ' << fetched->size << '\n';
}

// HLSL's t0 and s0, say, compiled with no shift. No layout of ours would fit.
bool HasClashingBindings(const v1::Reflection& reflection) {
  std::map<std::pair<uint32_t, uint32_t>, v1::DescriptorKind> kinds;
  return std::ranges::any_of(reflection.bindings(), [&](const v1::Binding& each) {
    return kinds.try_emplace({each.set(), each.binding()}, each.kind()).first->second !=
           each.kind();
  });
}

// Those that are verified, so that the device is known to take them.
size_t WriteComputeShaders(const Daemon& daemon, const fs::path& corpus, const fs::path& folder) {
  std::vector<std::string> codes;
  for (const fs::path& path : ModulesIn(corpus)) {
    const absl::StatusOr<spirv::Module> module = spirv::Parse(ReadFile(path));
    if (!module.ok()) continue;
    const spirv::Index index(*module);
    if (!index.entry_points().empty() &&
        index.entry_points().front().model == spv::ExecutionModelGLCompute)
      codes.push_back(ReadFile(path));
  }
  for (const shc::Result& result :
       GetAll(shc::Client(ClientDesc(daemon.address())), codes, {}, SHC_FOREVER)) {
    if (result->verdict != SHC_VERDICT_VERIFIED) continue;
    spirv::Module module = spirv::Parse(std::string(shc::Bytes(result))).value();
    if (HasClashingBindings(Reflect(spirv::Index(module)).value())) continue;
    // So that it also runs under Debian's validation layer.
    passes::HideSourceLanguage(module);
    const std::string code = Serialize(module);
    WriteFile(folder / (Digest::Of(code).hex() + ".spv"), code);
  }
  return ModulesIn(folder).size();
}

struct Making {
  double millis = 0;
  size_t fetched_bytes = 0;
};

Making MakeInProcess(Words command, const Words& arguments) {
  command.insert(command.begin(),
                 {"env", "__GL_SHADER_DISK_CACHE=0", "MESA_SHADER_CACHE_DISABLE=true"});
  command.push_back(fs::read_symlink("/proc/self/exe"));
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Exit exit = Execute(command);
  Making making;
  if (!exit.err.empty() || !(std::istringstream(exit.out) >> making.millis >> making.fetched_bytes))
    throw std::runtime_error(exit.out + exit.err);
  making.millis /= 1000;
  return making;
}

void Run(const fs::path& corpus) {
  const TempDir folder;
  const Daemon daemon({"--max-driver-cache", "64MiB"});
  const size_t count = WriteComputeShaders(daemon, corpus, folder / "shaders");
  std::vector<double> cold;
  std::vector<double> warm;
  size_t bytes = 0;
  for (const char* slot : {"1", "2", "3"}) {
    const Words arguments = {folder / "shaders", daemon.address(), slot};
    cold.push_back(MakeInProcess({}, arguments).millis);
    const Making second = MakeInProcess({}, arguments);
    warm.push_back(second.millis);
    bytes = second.fetched_bytes;
  }
  const double ratio = Median(cold) / Median(warm);
  PrintTarget(
      StrFormat("%d pipelines from a driver cache", count),
      StrFormat("%.1f ms; cold %.0f ms: %.1f times as fast", Median(warm), Median(cold), ratio),
      ">= 5x", ratio >= 5);
  PrintFigure("  its size, and the device",
              StrFormat("%d bytes, %s", bytes, daemon.Stats().device().name()));

  const Words layer = {"SHADERCACHE_LAYER=1", "SHADERCACHE_PUBLISH=1",
                       "SHADERCACHE_EXIT_WAIT_MS=600000", "SHADERCACHE_SERVER=" + daemon.address(),
                       "SHADERCACHE_LOCAL_CACHE=" + folder / "local"};
  std::array<double, 2> runs{};
  for (double& millis : runs)
    millis = MakeInProcess(layer, {folder / "shaders", "none", "unused"}).millis;
  if (!fs::exists(folder / "local"))
    throw std::runtime_error("the loader did not find the layer: source deploy/env.sh");
  PrintFigure("  two runs under the layer", StrFormat("%.0f and %.1f ms", runs[0], runs[1]));
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) {
  using namespace shadercache::testing;
  return BenchMain([&](const fs::path& corpus) {
    argc == 4 ? MakeAll(argv[1], argv[2], argv[3]) : Run(corpus);
  });
}
