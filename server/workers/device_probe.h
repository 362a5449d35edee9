#pragma once

#include <future>
#include <optional>
#include <vector>

#include "server/workers/worker_process.h"

namespace shadercache {

/// The Vulkan device that the daemon has found.
struct DeviceInfo {
  /// The device and the verifier's version, as a check made now would have them. Empty if there is
  /// no device, or if it failed the quick self-test.
  std::optional<v1::Check> setting;
  /// Why `setting` is empty.
  std::string no_device_reason;
  /// Set if no device could be opened.
  absl::Status error;
  /// The device that was found, trusted or not, as a job names it, and the rows of its self-test.
  std::string found_device;
  std::vector<std::string> self_test_forms;
};

/// Opens and self-tests the device in a worker of its own, while the daemon already serves.
/// Thread-safe.
class DeviceProbe {
 public:
  /// `job` names the device that is wanted, the limits, and a toolchain for the self-test.
  DeviceProbe(internal::Job job, std::vector<std::string> hidden);
  /// Holds a device that is already known, and starts no worker.
  explicit DeviceProbe(DeviceInfo info);
  ~DeviceProbe() { Interrupt(); }

  /// Waits until the probe has ended.
  const DeviceInfo& Await() const { return info_.get(); }
  /// Returns false once the probe has ended without a device. Never waits.
  bool may_have_device() const { return may_have_device_; }
  /// Ends the probe soon, without a device.
  void Interrupt() { worker_.interrupted = true; }

 private:
  DeviceInfo Run(internal::Job job);

  WorkerProcess worker_;
  std::atomic<bool> may_have_device_;
  std::shared_future<DeviceInfo> info_;
};

}  // namespace shadercache
