#pragma once

#include <stop_token>

#include "client/layer/shader_finder.h"
#include "client/layer/shared_pipeline_cache.h"
#include "client/layer/uploader.h"
#include "client/library/thread.h"

namespace shadercache::layer {

/// What the game said when it made a device, and what the driver says of it.
struct DeviceFacts {
  VkDevice handle;
  PFN_vkGetDeviceProcAddr find_next;
  const VkDeviceCreateInfo& info;
  VkPhysicalDeviceProperties properties;
  v1::PipelineApplication application;
  uint32_t api_version;
  /// Whether the instance or the device has an allocator of the game's.
  bool has_allocator;
};

/// The layer's work on one device, and the one thread that does the slow parts of it.
class Session {
 public:
  /// Null, after a message, if the client's settings are wrong.
  static std::unique_ptr<Session> Start(Settings settings, const DeviceFacts& device);

  /// Each is null if that work is not wanted.
  Recorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }
  ShaderFinder* shaders() { return shaders_ ? &*shaders_ : nullptr; }
  SharedPipelineCache* pipeline_cache() { return pipeline_cache_ ? &*pipeline_cache_ : nullptr; }

  /// Ends the thread, and sends what is left of the recording. It calls no Vulkan function, and may
  /// be repeated.
  void FinishRecording();
  /// Must be called before the device is destroyed.
  void Close();

 private:
  Session(Settings settings, shc::Client client, const DeviceFacts& device);

  void Run(const v1::VulkanDriver& driver, const std::stop_token& stop);
  // Returns false once the thread is to end.
  bool AwaitNews(const std::stop_token& stop);

  const Settings settings_;
  const shc::Client client_;
  FetchedCaches fetched_;
  std::optional<Recorder> recorder_;
  std::optional<Uploader> uploader_;
  std::optional<ShaderFinder> shaders_;
  std::optional<SharedPipelineCache> pipeline_cache_;

  Mutex mutex_;
  CondVar woken_;
  std::atomic<bool> has_news_ = false;
  std::once_flag finished_;
  std::stop_source stop_;
  std::optional<library::Thread> thread_;
};

}  // namespace shadercache::layer
