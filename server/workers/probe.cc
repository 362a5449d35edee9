#include "server/workers/probe.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/sandbox.h"
#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/common/log.h"
#include "server/workers/worker_process.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

constexpr char kLinked[] = "linked";
constexpr uint64_t kMinProbeMillis = 60'000;
// A toolchain that was found rather than named must not delay the start if it hangs.
constexpr uint64_t kMillisForFound = 3'000;

// The configured limits are meant for shaders. A driver that loads from a cold disk can take
// longer, and giving up on it would leave the daemon without a device for good.
internal::Job WithProbeLimits(internal::Job job) {
  for (internal::Limits* limits : {job.mutable_limits(), job.mutable_driver_limits()}) {
    limits->set_cpu_millis(std::max<uint64_t>(limits->cpu_millis(), kMinProbeMillis));
    limits->set_memory_bytes(std::max(limits->memory_bytes(), ProcessLimits().memory_bytes));
  }
  return job;
}

absl::StatusOr<internal::WorkerMessage> Describe(Worker& worker, const internal::Job& job) {
  ASSIGN_OR_RETURN(internal::WorkerMessage answer, worker.Run(job).answer);
  RETURN_IF_ERROR(FromProto(answer.error()));
  return answer;
}

bool IsNewest(const v1::Toolchain& toolchain, const Toolset& tools) {
  if (tools.toolchains.empty()) return false;
  const auto newest = ReleaseOf(tools.toolchains[tools.newest].version());
  return newest && ReleaseOf(toolchain.version()) > newest;
}

absl::Status AddCompiler(Worker& worker, const std::string& path, Toolset& tools) {
  internal::Job probe = WithProbeLimits(tools.job);
  probe.set_describe_compiler(fs::absolute(path));
  ASSIGN_OR_RETURN(const internal::WorkerMessage answer, Describe(worker, probe));
  const v1::Compiler& compiler = answer.compiler().description();
  for (const internal::InstalledCompiler& other : tools.compilers) {
    if (other.description().fingerprint() == compiler.fingerprint()) return absl::OkStatus();
    if (other.description().identity() == compiler.identity()) {
      return absl::InvalidArgumentError(absl::StrCat(other.description().path(), " is ",
                                                     compiler.identity(),
                                                     " too, and commands could not "
                                                     "tell them apart"));
    }
  }
  tools.compilers.push_back(answer.compiler());
  tools.front_end_fingerprints.push_back(Digest::FromHex(compiler.fingerprint())->bytes());
  return absl::OkStatus();
}

void ChooseNewerGlslc(Toolset& tools) {
  std::optional<std::pair<int, int>> newest;
  for (const internal::InstalledCompiler& compiler : tools.compilers) {
    const std::string& identity = compiler.description().identity();
    if (!identity.starts_with("glslc ") || ReleaseOf(identity) <= newest) continue;
    newest = ReleaseOf(identity);
    tools.newer_glslc = compiler;
  }
  // What a source becomes now depends on both.
  std::string& of_source = tools.front_end_fingerprints[static_cast<size_t>(InputKind::kSource)];
  if (newest)
    of_source = Digest::Of(of_source + tools.newer_glslc->description().fingerprint()).bytes();
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::vector<std::string> FindToolchainFolders(const std::string& program) {
  const fs::path sdk = Variable("VULKAN_SDK");
  std::vector<fs::path> places = {sdk / "bin", sdk};
  const std::vector<std::string> path = absl::StrSplit(Variable("PATH"), ':');
  places.insert(places.end(), path.begin(), path.end());
  places.emplace_back(Variable("SHADERCACHE_NEWER_TOOLS"));
  // A daemon in its build folder finds set-up's tools here, even without deploy/env.sh.
  places.push_back(SiblingProgram("../../.tools/conda/bin"));
  places.push_back(SiblingProgram("../../.tools/glslc/bin"));

  std::vector<std::string> folders;
  for (const fs::path& place : places) {
    std::error_code error;
    // What a relative path holds depends on where the daemon was started.
    if (!place.is_absolute() || !fs::exists(place / program, error)) continue;
    const std::string folder = fs::canonical(place, error);
    if (!error && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

std::optional<std::pair<int, int>> ReleaseOf(const std::string& version) {
  for (const absl::string_view word : absl::StrSplit(version, ' ')) {
    const std::vector<absl::string_view> parts =
        absl::StrSplit(absl::StripPrefix(word, "v"), absl::ByAnyChar(".-,"));
    std::pair<int, int> release;
    if (parts.size() >= 2 && absl::SimpleAtoi(parts[0], &release.first) &&
        absl::SimpleAtoi(parts[1], &release.second)) {
      return release;
    }
  }
  return std::nullopt;
}

absl::StatusOr<Toolset> ProbeToolchains(Worker& worker, const internal::Job& job,
                                        std::vector<std::string> named,
                                        const std::vector<std::string>& found) {
  Toolset tools{.job = job};
  tools.job.set_device("none");
  internal::Job probe = WithProbeLimits(tools.job);
  probe.mutable_describe_toolchain();
  if (std::ranges::count(named, kLinked) == 0) named.emplace_back(kLinked);
  for (const std::string& name : named) {
    probe.set_toolchain(name == kLinked ? name : fs::absolute(name).string());
    ASSIGN_OR_RETURN(const internal::WorkerMessage answer, Describe(worker, probe));
    if (IsNewest(answer.toolchain(), tools)) tools.newest = tools.toolchains.size();
    tools.toolchains.push_back(answer.toolchain());
  }

  internal::Job quick_probe = probe;
  quick_probe.mutable_limits()->set_cpu_millis(kMillisForFound);
  for (const std::string& folder : found) {
    quick_probe.set_toolchain(folder);
    const absl::StatusOr<internal::WorkerMessage> answer = Describe(worker, quick_probe);
    if (!answer.ok() || !IsNewest(answer->toolchain(), tools)) continue;
    tools.newest = named.size();
    tools.toolchains.resize(named.size());
    tools.toolchains.push_back(answer->toolchain());
  }

  probe.mutable_describe_front_ends();
  ASSIGN_OR_RETURN(const internal::WorkerMessage answer, Describe(worker, probe));
  const v1::FrontEnds& front_ends = *tools.job.mutable_front_ends() = answer.front_ends();
  const auto bytes_of = [](const auto& front_end) {
    const std::optional<Digest> digest = Digest::FromHex(front_end.fingerprint());
    return digest ? digest->bytes() : "";
  };
  tools.front_end_fingerprints = {"", bytes_of(front_ends.vkd3d()), bytes_of(front_ends.glslang())};
  if (!front_ends.no_dxil_reason().empty())
    LogWarning("DXIL will not be translated", {{"reason", front_ends.no_dxil_reason()}});
  return tools;
}

absl::Status ProbeCompilers(Worker& worker, const std::vector<std::string>& named,
                            const std::vector<std::string>& optional, bool find_glslc,
                            Toolset& tools) {
  if (const std::string gap = SandboxGap(); !named.empty() && !gap.empty())
    return absl::FailedPreconditionError("--compiler would let clients read any file: " + gap);
  for (const std::string& path : named) {
    if (const absl::Status added = AddCompiler(worker, path, tools); !added.ok())
      return {added.code(), absl::StrCat("--compiler ", path, ": ", added.message())};
  }
  for (const std::string& path : optional) {
    if (const absl::Status added = AddCompiler(worker, path, tools); !added.ok())
      LogWarning("left out a compiler", {{"path", path}, {"reason", added.message()}});
  }
  if (find_glslc && SandboxGap().empty()) {
    for (const fs::path folder : FindToolchainFolders("glslc"))
      AddCompiler(worker, folder / "glslc", tools).IgnoreError();
  }
  ChooseNewerGlslc(tools);
  return absl::OkStatus();
}

absl::StatusOr<Toolset> Probe(const internal::Job& job, const std::vector<std::string>& directories,
                              bool find_toolchain, const std::vector<std::string>& hidden) {
  WorkerProcess worker(hidden);
  const auto found = find_toolchain ? FindToolchainFolders() : std::vector<std::string>();
  ASSIGN_OR_RETURN(Toolset tools, ProbeToolchains(worker, job, directories, found));
  const size_t linked = std::ranges::find(directories, kLinked) - directories.begin();
  internal::Job probe = WithProbeLimits(job);
  probe.set_toolchain(kLinked);
  probe.set_fingerprint(tools.toolchains[linked].fingerprint());
  tools.device = std::make_unique<DeviceProbe>(probe, hidden);
  if (!job.device().empty() || job.validation_layer()) RETURN_IF_ERROR(tools.device->Await().error);
  return tools;
}

}  // namespace shadercache
