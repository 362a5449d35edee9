#include "client/layer/session.h"

#include <algorithm>
#include <span>

#include "client/library/api_support.h"
#include "proto/vulkan/key_features.h"

namespace shadercache::layer {
namespace {

using std::chrono::milliseconds;

// A game is not kept waiting for a daemon that is not there.
constexpr uint32_t kRetryTimeoutMs = 50;
// Pipelines come in bursts, and one call takes a burst.
constexpr milliseconds kBurstTime(100);
constexpr milliseconds kLongestSleep(1000);
// Many games end without destroying their device.
constexpr std::chrono::seconds kPublishInterval(30);

shc::Client MakeClient() {
  auto desc = shc::Sized<shc_client_desc>();
  desc.patience_ms = kRetryTimeoutMs;
  return shc::Client(desc);
}

// Pipelines that are made from binaries, or to give them, may have no cache.
bool UsesPipelineBinaries(const VkDeviceCreateInfo& info) {
  return std::ranges::count(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount),
                            std::string_view(VK_KHR_PIPELINE_BINARY_EXTENSION_NAME)) > 0;
}

v1::VulkanDriver DriverOf(const VkPhysicalDeviceProperties& properties) {
  v1::VulkanDriver driver;
  driver.set_vendor_id(properties.vendorID);
  driver.set_device_id(properties.deviceID);
  driver.set_driver_version(properties.driverVersion);
  driver.set_pipeline_cache_uuid(properties.pipelineCacheUUID, VK_UUID_SIZE);
  return driver;
}

}  // namespace

std::unique_ptr<Session> Session::Start(Settings settings, const DeviceFacts& device) {
  shc::Client client = MakeClient();
  if (client)
    return std::unique_ptr<Session>(new Session(std::move(settings), std::move(client), device));
  PrintMessage(std::string(shc_last_error()) + "; the layer is off");
  return nullptr;
}

Session::Session(Settings settings, shc::Client client, const DeviceFacts& device)
    : settings_(std::move(settings)),
      client_(std::move(client)),
      fetched_(*client_.get()->self, settings_) {
  if (settings_.swap) shaders_.emplace(client_, settings_, fetched_);
  if (!UsesPipelineBinaries(device.info))
    pipeline_cache_.emplace(device.handle, device.find_next, device.properties,
                            device.has_allocator, fetched_, client_, settings_);
  if (settings_.record || !settings_.capture.empty()) {
    const library::Client& inner = *client_.get()->self;
    Uploader::Options options{settings_.record ? inner.daemon().value_or(nullptr) : nullptr,
                              device.application, vulkan::SetupOf(device.api_version, device.info)};
    options.application.set_name(ShortName(settings_.application));
    if (settings_.swap) options.setup.set_swap(static_cast<v1::VerifyPolicy>(settings_.verify));
    if (const library::LocalParts::Place& place = inner.place_of_parts(); !place.folder.empty())
      options.outbox = place.folder / "outbox" /
                       Digest::Of(place.server + "\n" + settings_.application).hex().substr(0, 32);
    options.capture = settings_.capture;
    recorder_.emplace(
        std::ranges::count(options.setup.features(), "advancedBlendCoherentOperations") > 0,
        [this] {
          const MutexLock lock(mutex_);
          has_news_ = true;
          woken_.notify_one();
        });
    uploader_.emplace(*recorder_, std::move(options));
  }
  library::KeepCodeLoaded();
  thread_.emplace(
      std::bind_front(&Session::Run, this, DriverOf(device.properties), stop_.get_token()));
}

bool Session::AwaitNews(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  if (woken_.wait_for(mutex_, stop, kLongestSleep, [this] { return has_news_.load(); }))
    woken_.wait_for(mutex_, stop, kBurstTime, [] { return false; });
  has_news_ = false;
  return !stop.stop_requested();
}

void Session::Run(const v1::VulkanDriver& driver, const std::stop_token& stop) {
  CallLimits limits = client_.get()->self->LimitsFor(SHC_FOREVER);
  limits.stop = stop;
  const auto send = [&] {
    if (uploader_) uploader_->Send(limits, /*is_last=*/false);
  };
  fetched_.Fetch(driver, stop, [&] {
    if (has_news_) send();
  });
  for (Deadline publish_at = Now() + kPublishInterval; AwaitNews(stop);) {
    send();
    if (!pipeline_cache_ || Now() < publish_at) continue;
    pipeline_cache_->PublishInBackground();
    publish_at = Now() + kPublishInterval;
  }
}

void Session::FinishRecording() {
  std::call_once(finished_, [this] {
    const CallLimits limits = client_.get()->self->LimitsFor(settings_.exit_wait_ms);
    // Parts that arrive now are at hand in the next run. Half of the time is left for sending.
    fetched_.Await(Now() + milliseconds(settings_.exit_wait_ms / 2));
    stop_.request_stop();
    thread_->Finish();
    if (uploader_) uploader_->Send(limits, /*is_last=*/true);
  });
}

void Session::Close() {
  const Deadline deadline = Now() + milliseconds(settings_.exit_wait_ms);
  const auto time_left = [&] {
    return static_cast<uint32_t>(std::max<int64_t>((deadline - Now()) / milliseconds(1), 0));
  };
  FinishRecording();
  std::string summary = shaders_ ? shaders_->Summary() : "shaders: left alone";
  summary += "; pipeline cache: " +
             (pipeline_cache_ ? fetched_.Summary() + ", " + pipeline_cache_->Close(time_left())
                              : "left alone");
  if (uploader_) summary += "; " + uploader_->Summary();
  // Shaders that arrive during this wait are hits in the next run.
  client_.Flush(time_left());
  if (settings_.log) PrintMessage(summary);
}

}  // namespace shadercache::layer
