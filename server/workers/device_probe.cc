#include "server/workers/device_probe.h"

#include <absl/strings/str_cat.h>

#include "proto/conversions.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

// The probe yields to the first misses, but gets enough CPU on a busy machine not to seem hung.
constexpr int kNiceness = 10;

DeviceInfo InfoOf(const internal::DeviceDescription& found) {
  DeviceInfo info;
  info.found_device = absl::StrCat(found.device().name(), ", ", found.device().driver());
  info.self_test_forms.assign(found.self_test_forms().begin(), found.self_test_forms().end());
  if (!found.failure().empty()) {
    info.no_device_reason =
        absl::StrCat(info.found_device, " failed the self-test (", found.failure(), ")");
    return info;
  }
  *info.setting.emplace().mutable_device() = found.device();
  info.setting->set_verifier_version(found.verifier_version());
  return info;
}

}  // namespace

DeviceProbe::DeviceProbe(internal::Job job, std::vector<std::string> hidden)
    : worker_(std::move(hidden), kNiceness),
      may_have_device_(job.device() != "none"),
      info_(std::async(std::launch::async, &DeviceProbe::Run, this, std::move(job))) {}

DeviceProbe::DeviceProbe(DeviceInfo info)
    : worker_({}),
      may_have_device_(info.setting.has_value()),
      info_(std::async(std::launch::deferred, [info = std::move(info)] { return info; })) {}

DeviceInfo DeviceProbe::Run(internal::Job job) {
  if (!may_have_device_) return {.no_device_reason = "the daemon was started with --device none"};
  job.mutable_describe_device();
  const absl::StatusOr<internal::WorkerMessage> answer = worker_.Run(job).answer;
  worker_.Stop();
  const absl::Status error = answer.ok() ? FromProto(answer->error()) : answer.status();
  DeviceInfo info{.no_device_reason = std::string(error.message()), .error = error};
  if (error.ok()) info = InfoOf(answer->device());
  may_have_device_ = info.setting.has_value();
  if (info.setting) {
    LogInfo("found a device", {{"device", info.found_device}});
  } else if (!absl::IsCancelled(error)) {
    LogWarning("shaders will not be smoke-tested", {{"reason", info.no_device_reason}});
  }
  return info;
}

}  // namespace shadercache
