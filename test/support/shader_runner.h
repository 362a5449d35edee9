#pragma once

#include <memory>
#include <span>

#include "compiler/verifier/device_runner.h"
#include "compiler/verifier/gpu/instance.h"

// Runs a shader on inputs of the caller's own choosing, with the verifier's parts. All throw on a
// failure.

namespace shadercache::testing {

/// The best device. One to a process at a time, and none beside a `Verifier`.
struct Gpu {
  explicit Gpu(bool validation_layer);

  std::unique_ptr<verifier::Instance> instance;
  std::unique_ptr<verifier::Device> device;
  std::unique_ptr<verifier::Memory> memory;
};

/// The resources of a module's first entry point. One at a time may use a `Gpu`.
class ShaderRunner {
 public:
  /// The inputs start as the verifier's first trial. `adjust` may change the plan before that.
  ShaderRunner(
      Gpu& gpu, const spirv::Module& module,
      const std::function<void(verifier::Plan&)>& adjust = [](auto&) {});

  verifier::Trial& trial() { return trial_; }
  verifier::Rig& rig() { return *rig_; }

  /// The bytes of each region whose name, as reports give it, holds `name`.
  template <typename T>
  std::vector<std::span<T>> Regions(const std::string& name) {
    std::vector<std::span<T>> found;
    for (const verifier::Region& region : plan_.regions) {
      if (region.name.find(name) == std::string::npos) continue;
      found.emplace_back(reinterpret_cast<T*>(&trial_.state[region.offset]),
                         region.stride * region.count / sizeof(T));
    }
    return found;
  }

  /// For a module with the same resources.
  verifier::Rig::Program Load(const spirv::Module& module);
  /// Leaves the results in the regions.
  void Run(const verifier::Rig::Program& program);

 private:
  verifier::Plan plan_;
  std::unique_ptr<verifier::Rig> rig_;
  verifier::Trial trial_;
};

}  // namespace shadercache::testing
