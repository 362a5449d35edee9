#include "server/workers/probe.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/common/log.h"
#include "server/workers/find_toolchains.h"
#include "server/workers/worker_process.h"

namespace shadercache {

namespace {

constexpr char kLinked[] = "linked";
constexpr uint64_t kLeastMillis = 60'000;
// Nobody asked for a toolchain that was only found, so one that hangs must not hold up the start.
constexpr uint64_t kMillisForFound = 3'000;

bool IsNewer(const v1::Toolchain& one, const v1::Toolchain& other) {
  const auto release = ReleaseOf(other.version());
  return release && ReleaseOf(one.version()) > release;
}

void AddNewestFound(WorkerProcess& worker, internal::Job question, Toolset& tools) {
  question.mutable_limits()->set_cpu_millis(kMillisForFound);
  question.mutable_describe_toolchain();
  const size_t given = tools.toolchains.size();
  for (const std::string& folder : FindToolchainFolders()) {
    question.set_toolchain(folder);
    const absl::StatusOr<internal::WorkerMessage> answer = worker.Run(question).answer;
    if (!answer.ok() || !IsNewer(answer->toolchain(), tools.toolchains[tools.newest])) continue;
    tools.toolchains.resize(given + 1);
    tools.toolchains[tools.newest = given] = answer->toolchain();
  }
}

void Adopt(const v1::FrontEnds& found, Toolset& tools) {
  *tools.job.mutable_front_ends() = found;
  tools.front_end_fingerprints = {"", absl::HexStringToBytes(found.vkd3d().fingerprint()),
                                  absl::HexStringToBytes(found.glslang().fingerprint())};
  if (!found.no_dxil_reason().empty())
    LogWarning("DXIL will not be translated", {{"reason", found.no_dxil_reason()}});
}

}  // namespace

absl::StatusOr<Toolset> Probe(const internal::Job& job, const std::vector<std::string>& directories,
                              bool find_toolchain, const std::vector<std::string>& hidden) {
  WorkerProcess worker(hidden);
  const auto ask = [&](const internal::Job& question) -> absl::StatusOr<internal::WorkerMessage> {
    ASSIGN_OR_RETURN(internal::WorkerMessage answer, worker.Run(question).answer);
    RETURN_IF_ERROR(FromProto(answer.error()));
    return answer;
  };
  Toolset tools{.job = job};
  tools.job.set_device("none");
  std::vector<std::string> names;
  names.reserve(directories.size() + 1);
  for (const std::string& directory : directories) {
    names.push_back(directory == kLinked ? directory
                                         : std::filesystem::absolute(directory).string());
  }
  const size_t linked = std::ranges::find(names, kLinked) - names.begin();
  if (linked == names.size()) names.emplace_back(kLinked);
  internal::Job question = tools.job;
  // Tight limits are meant for shaders. A driver that loads from a cold disk can take long, and
  // giving up on it would leave the daemon without a device for good.
  for (internal::Limits* limits : {question.mutable_limits(), question.mutable_driver_limits()}) {
    limits->set_cpu_millis(std::max<uint64_t>(limits->cpu_millis(), kLeastMillis));
    limits->set_memory_bytes(std::max(limits->memory_bytes(), ProcessLimits().memory_bytes));
  }
  for (const std::string& name : names) {
    question.set_toolchain(name);
    question.mutable_describe_toolchain();
    ASSIGN_OR_RETURN(const internal::WorkerMessage answer, ask(question));
    tools.toolchains.push_back(answer.toolchain());
    if (IsNewer(answer.toolchain(), tools.toolchains[tools.newest]))
      tools.newest = tools.toolchains.size() - 1;
  }
  if (find_toolchain) AddNewestFound(worker, question, tools);
  question.mutable_describe_front_ends();
  ASSIGN_OR_RETURN(const internal::WorkerMessage described, ask(question));
  Adopt(described.front_ends(), tools);

  question.set_toolchain(kLinked);
  question.set_fingerprint(tools.toolchains[linked].fingerprint());
  question.set_device(job.device());
  tools.device = std::make_unique<DeviceProbe>(question, hidden);
  if (!job.device().empty() || job.validation_layer()) RETURN_IF_ERROR(tools.device->Await().error);
  return tools;
}

}  // namespace shadercache
