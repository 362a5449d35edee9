#pragma once

#include <span>

#include "compiler/verifier/gpu/pipelines.h"

namespace shadercache::verifier {

/// One plan, set up on the device. One rig at a time may use a `Memory`.
class Rig {
 public:
  /// An instrumented copy, ready to run.
  struct Program {
    Pipeline pipeline;
    VkFramebuffer framebuffer = VK_NULL_HANDLE;
    /// Larger, for trials away from the origin. Null where input attachments fix the size.
    VkFramebuffer wide_framebuffer = VK_NULL_HANDLE;
  };

  /// The arguments must outlive it. Fails as `MakeDescriptors` does.
  static absl::StatusOr<std::unique_ptr<Rig>> Create(Device& device, Memory& memory,
                                                     const Plan& plan);

  uint64_t heap_address() const { return memory_.state_address() + plan_.heap.offset; }

  /// `instrumented` must be valid. Fails as `MakePipeline` does.
  absl::StatusOr<Program> Load(const spirv::Module& instrumented);
  /// Only has the driver make a pipeline of a module that `Rebind` has renumbered.
  absl::Status Offer(const spirv::Index& index, const spirv::EntryPoint& entry);

  /// Runs a program on each trial, in as few submissions as fit, and returns the results.
  absl::StatusOr<std::vector<State>> Run(const Program& program, std::span<const Trial> trials);

  /// Runs one trial between two timestamps, and returns the microseconds that the shader took.
  absl::StatusOr<double> Time(const Program& program, const Trial& trial);

 private:
  Rig(Device& device, Memory& memory, const Plan& plan)
      : device_(device), scope_(device), memory_(memory), plan_(plan) {}

  absl::Status AddFramebuffers(Program& program);
  void Record(VkCommandBuffer commands, const Program& program, const Trial& trial,
              VkDeviceSize staged, VkQueryPool timer = VK_NULL_HANDLE);
  void RecordDraw(VkCommandBuffer commands, const Program& program, const Trial& trial);
  void RecordDispatch(VkCommandBuffer commands, const Trial& trial);
  void RecordBarrier(VkCommandBuffer commands);

  Device& device_;
  Scope scope_;
  Memory& memory_;
  const Plan& plan_;
  Descriptors descriptors_;
};

}  // namespace shadercache::verifier
