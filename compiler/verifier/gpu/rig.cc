#include "compiler/verifier/gpu/rig.h"

#include <algorithm>
#include <cmath>

namespace shadercache::verifier {
namespace {

constexpr uint32_t kWideSide = 2048;

// The start of `count` things that have `origin` in their middle.
uint32_t Around(uint32_t origin, uint32_t count) { return origin - std::min(origin, count / 2); }

uint32_t SideOf(uint32_t invocations) { return std::lround(std::sqrt(invocations)); }

}  // namespace

absl::StatusOr<std::unique_ptr<Rig>> Rig::Create(Device& device, Memory& memory, const Plan& plan) {
  const VkPhysicalDeviceFeatures& core = device.features().core();
  if (plan.host == Host::kVertex && core.vertexPipelineStoresAndAtomics == VK_FALSE) {
    return absl::UnimplementedError("the device lacks vertexPipelineStoresAndAtomics");
  }
  if (plan.host == Host::kFragment && core.fragmentStoresAndAtomics == VK_FALSE) {
    return absl::UnimplementedError("the device lacks fragmentStoresAndAtomics");
  }
  memory.ReleaseImages();
  std::unique_ptr<Rig> rig(new Rig(device, memory, plan));
  ASSIGN_OR_RETURN(rig->descriptors_, MakeDescriptors(rig->scope_, memory, plan));
  return rig;
}

absl::StatusOr<Rig::Program> Rig::Load(const spirv::Module& instrumented) {
  const spirv::Index index(instrumented);
  Program program;
  ASSIGN_OR_RETURN(program.pipeline,
                   MakePipeline(scope_, descriptors_, index, index.entry_points().front()));
  if (plan_.host != Host::kCompute) RETURN_IF_ERROR(AddFramebuffers(program));
  // Lavapipe compiles at the first run, and reports tell compiling from running.
  if (device_.features().properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
    const Trial empty{State(plan_.state_bytes, '\0'), {.heap_address = heap_address()}, 4};
    RETURN_IF_ERROR(Run(program, {&empty, 1}).status());
  }
  return program;
}

absl::Status Rig::AddFramebuffers(Program& program) {
  std::vector<VkImageView> views;
  for (const Image* image : InputAttachments(descriptors_)) views.push_back(image->view);
  VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                               .renderPass = program.pipeline.render_pass,
                               .attachmentCount = static_cast<uint32_t>(views.size()),
                               .pAttachments = views.data(),
                               .width = kSide,
                               .height = kSide,
                               .layers = 1};
  ASSIGN_OR_RETURN(program.framebuffer, CREATE_OWNED(scope_, Framebuffer, info));
  if (plan_.host == Host::kFragment && views.empty()) {
    info.width = info.height = kWideSide;
    ASSIGN_OR_RETURN(program.wide_framebuffer, CREATE_OWNED(scope_, Framebuffer, info));
  }
  return absl::OkStatus();
}

absl::Status Rig::Offer(const spirv::Index& index, const spirv::EntryPoint& entry) {
  Scope scope(device_);
  return MakePipeline(scope, descriptors_, index, entry).status();
}

absl::StatusOr<std::vector<State>> Rig::Run(const Program& program, std::span<const Trial> trials) {
  std::vector<State> results;
  while (!trials.empty()) {
    const auto batch =
        trials.first(std::min<size_t>(trials.size(), Memory::kStagingBytes / plan_.state_bytes));
    trials = trials.subspan(batch.size());
    RETURN_IF_ERROR(device_.Execute([&](VkCommandBuffer commands) {
      for (size_t i = 0; i < batch.size(); ++i) {
        Record(commands, program, batch[i], i * plan_.state_bytes);
      }
    }));
    for (size_t i = 0; i < batch.size(); ++i) {
      const char* const state = memory_.staging_bytes() + i * plan_.state_bytes;
      results.emplace_back(state + plan_.results_offset, state + plan_.state_bytes);
    }
  }
  return results;
}

absl::StatusOr<double> Rig::Time(const Program& program, const Trial& trial) {
  const VkPhysicalDeviceLimits& limits = device_.features().limits();
  if (limits.timestampComputeAndGraphics == VK_FALSE)
    return absl::UnimplementedError("the device lacks timestampComputeAndGraphics");
  Scope scope(device_);
  std::array<uint64_t, 2> ticks{};
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = ticks.size()};
  ASSIGN_OR_RETURN(VkQueryPool timer, CREATE_OWNED(scope, QueryPool, info));
  RETURN_IF_ERROR(device_.Execute([&](VkCommandBuffer commands) {
    device_.vk().vkCmdResetQueryPool(commands, timer, 0, ticks.size());
    Record(commands, program, trial, 0, timer);
  }));
  RETURN_IF_ERROR(Checked(
      "vkGetQueryPoolResults",
      device_.vk().vkGetQueryPoolResults(device_.handle(), timer, 0, ticks.size(), sizeof(ticks),
                                         ticks.data(), sizeof(uint64_t),
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT)));
  return static_cast<double>(ticks[1] - ticks[0]) * limits.timestampPeriod / 1000;
}

void Rig::Record(VkCommandBuffer commands, const Program& program, const Trial& trial,
                 VkDeviceSize staged, VkQueryPool timer) {
  const VolkDeviceTable& vk = device_.vk();
  std::memcpy(memory_.staging_bytes() + staged, trial.state.data(), plan_.state_bytes);
  Write(memory_.staging_bytes() + staged + kControlCell * kCellBytes, trial.control);
  const VkBufferCopy in{staged, 0, plan_.state_bytes};
  vk.vkCmdCopyBuffer(commands, memory_.staging(), memory_.state(), 1, &in);
  RecordBarrier(commands);
  for (const Image& image : descriptors_.images) {
    RecordFill(device_, commands, image, memory_.state(), trial.state);
  }

  const VkPipelineBindPoint point = plan_.host == Host::kCompute ? VK_PIPELINE_BIND_POINT_COMPUTE
                                                                 : VK_PIPELINE_BIND_POINT_GRAPHICS;
  vk.vkCmdBindPipeline(commands, point, program.pipeline.handle);
  vk.vkCmdBindDescriptorSets(commands, point, descriptors_.layout, 0, 1, &descriptors_.set, 0,
                             nullptr);
  if (const Span push = plan_.push_constants; push.size != 0) {
    vk.vkCmdPushConstants(commands, descriptors_.layout, VK_SHADER_STAGE_ALL, 0, push.size,
                          &trial.state[push.offset]);
  }
  const auto stamp = [&](uint32_t query) {
    if (timer != VK_NULL_HANDLE)
      vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timer, query);
  };
  stamp(0);
  if (plan_.host == Host::kCompute) {
    RecordDispatch(commands, trial);
  } else {
    RecordDraw(commands, program, trial);
  }
  stamp(1);
  RecordBarrier(commands);

  if (!descriptors_.images.empty()) {
    for (const Image& image : descriptors_.images) {
      RecordReadBack(device_, commands, image, memory_.state());
    }
    RecordBarrier(commands);
  }
  const VkBufferCopy out{plan_.results_offset, staged + plan_.results_offset,
                         plan_.state_bytes - plan_.results_offset};
  vk.vkCmdCopyBuffer(commands, memory_.state(), memory_.staging(), 1, &out);
  RecordBarrier(commands);
}

void Rig::RecordDraw(VkCommandBuffer commands, const Program& program, const Trial& trial) {
  const VolkDeviceTable& vk = device_.vk();
  const uint32_t side = SideOf(trial.invocations);
  const bool moves = program.wide_framebuffer != VK_NULL_HANDLE && trial.origin[0] != 0;
  const auto start = [&](size_t axis) -> int32_t {
    return moves ? std::min(Around(trial.origin[axis], side), kWideSide - kSide) & ~1U : 0;
  };
  const VkRect2D area{{start(0), start(1)}, {side, side}};
  const VkRenderPassBeginInfo begin{
      .sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
      .renderPass = program.pipeline.render_pass,
      .framebuffer = moves ? program.wide_framebuffer : program.framebuffer,
      .renderArea = area};
  vk.vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  // The triangle covers the square without being clipped. A clipped one is split, and along the
  // seam Mesa 22 gets derivatives wrong, since its helper invocations read no buffers.
  const VkViewport viewport{
      static_cast<float>(start(0)), static_cast<float>(start(1)), 2 * kSide, 2 * kSide, 0, 1};
  vk.vkCmdSetViewport(commands, 0, 1, &viewport);
  vk.vkCmdSetScissor(commands, 0, 1, &area);
  if (plan_.host == Host::kFragment) {
    vk.vkCmdDraw(commands, 3, trial.copies, 0, 0);
  } else {
    vk.vkCmdDraw(commands, trial.invocations, trial.copies,
                 Around(trial.origin[0], trial.invocations), 0);
  }
  vk.vkCmdEndRenderPass(commands);
}

void Rig::RecordDispatch(VkCommandBuffer commands, const Trial& trial) {
  const uint32_t invocations = std::min(trial.invocations, plan_.invocations);
  const spirv::Words& size = plan_.workgroup_size;
  const bool flat = plan_.dimensions == 1;
  const uint32_t across =
      std::max(flat ? invocations / plan_.group_size() : SideOf(invocations) / size[0], 1U);
  const uint32_t down = flat ? 1 : std::max(SideOf(invocations) / size[1], 1U);
  const uint32_t left = Around(trial.origin[0] / size[0], across);
  const uint32_t top = Around(trial.origin[1] / size[1], down);
  if (!trial.serial)
    return device_.vk().vkCmdDispatchBase(commands, left, top, 0, across, down, trial.copies);
  for (uint32_t group = 0; group < across * down; ++group) {
    device_.vk().vkCmdDispatchBase(commands, left + group % across, top + group / across, 0, 1, 1,
                                   1);
    RecordBarrier(commands);
  }
}

// A trial takes so little time that finer barriers would gain nothing.
void Rig::RecordBarrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
                                                 VK_ACCESS_MEMORY_WRITE_BIT |
                                                 VK_ACCESS_HOST_READ_BIT};
  device_.vk().vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                                    0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace shadercache::verifier
