#include "test/support/shader_runner.h"

#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/trials/inputs.h"

namespace shadercache::testing {
namespace {

constexpr uint32_t kLoopBudget = 520;

spirv::Module Isolated(const spirv::Module& module) {
  const spirv::Index index(module);
  return verifier::IsolateEntryPoint(index, index.entry_points().front());
}

}  // namespace

Gpu::Gpu(bool validation_layer)
    : instance(verifier::Instance::Create(validation_layer).value()),
      device(verifier::Device::Create(instance->Choose("").value()).value()),
      memory(verifier::Memory::Create(*device).value()) {}

ShaderRunner::ShaderRunner(Gpu& gpu, const spirv::Module& module,
                           const std::function<void(verifier::Plan&)>& adjust) {
  const spirv::Module isolated = Isolated(module);
  const spirv::Index index(isolated);
  if (const absl::Status allowed = gpu.device->features().Allow(isolated); !allowed.ok())
    throw absl::BadStatusOrAccess(allowed);
  plan_ = verifier::MakePlan(index, index).value();
  plan_.non_uniform_indexing = gpu.device->features().IndexesNonUniformly();
  adjust(plan_);
  rig_ = verifier::Rig::Create(*gpu.device, *gpu.memory, plan_).value();
  trial_ = {MakeState(plan_, /*seed=*/0, /*number=*/0, rig_->heap_address()),
            {kLoopBudget, 1, rig_->heap_address()}};
}

verifier::Rig::Program ShaderRunner::Load(const spirv::Module& module) {
  const spirv::Module isolated = Isolated(module);
  const spirv::Module instrumented =
      Instrument(spirv::Index(isolated), plan_, verifier::Copy::kAlone).value();
  const absl::Status valid = MakeLibraryToolchain()->Validate(
      Serialize(instrumented), {TargetEnv::kVulkan13, BlockLayout::kScalar});
  if (!valid.ok()) throw absl::BadStatusOrAccess(valid);
  return rig_->Load(instrumented).value();
}

void ShaderRunner::Run(const verifier::Rig::Program& program) {
  const verifier::State results = rig_->Run(program, {&trial_, 1}).value().front();
  results.copy(&trial_.state[plan_.results_offset], results.size());
}

}  // namespace shadercache::testing
