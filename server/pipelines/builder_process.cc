#include "server/pipelines/builder_process.h"

#include <absl/strings/str_cat.h>

#include "base/printed_output.h"
#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "proto/conversions.h"

namespace shadercache {

StartBuilder BuilderProcesses(std::vector<std::string> hidden, ProcessLimits limits) {
  hidden.insert(hidden.begin(), SiblingProgram("shadercache-pipeline-builder"));
  // A hung driver's timers use less than this.
  limits.ticking = limits.cpu / 200;
  return [command = std::move(hidden), limits](const Target& target,
                                               const std::atomic<bool>& interrupted,
                                               bool is_awaited) -> absl::StatusOr<CallBuilder> {
    std::map<std::string, std::string> variables = target.variables;
    // The loader would add these to the target's own driver.
    if (variables.contains("VK_DRIVER_FILES") || variables.contains("VK_ICD_FILENAMES"))
      variables.try_emplace("VK_ADD_DRIVER_FILES");
    const auto output = std::make_shared<PrintedOutput>();
    ASSIGN_OR_RETURN(const std::shared_ptr<ChildProcess> child,
                     ChildProcess::Start(command, output->fd(), variables));
    if (!is_awaited) child->SetNiceness(19);
    ProcessLimits own = limits;
    own.interrupted = &interrupted;
    return [child, output, own](
               const internal::BuilderRequest& request) -> absl::StatusOr<internal::BuilderReply> {
      internal::BuilderReply reply;
      absl::Status status = child->Send(request, own);
      if (status.ok()) status = child->Receive(reply, own);
      const std::string printed = output->Take();
      if (status.ok()) return reply;
      return absl::Status(status.code(),
                          absl::StrCat("the driver ", status.message(), LastWords(printed)));
    };
  };
}

absl::StatusOr<internal::BuilderReply> RunStep(const CallBuilder& builder,
                                               const internal::BuilderRequest& request) {
  ASSIGN_OR_RETURN(internal::BuilderReply reply, builder(request));
  if (reply.has_error()) return FromProto(reply.error());
  return reply;
}

absl::StatusOr<std::string> TakeCache(const CallBuilder& builder) {
  constexpr uint64_t kMaxBytes = uint64_t{4} << 30;
  std::string data;
  for (internal::BuilderRequest request;;) {
    request.set_take(data.size());
    ASSIGN_OR_RETURN(const internal::BuilderReply reply, RunStep(builder, request));
    if (reply.cache_bytes() > kMaxBytes)
      return absl::ResourceExhaustedError("the pipeline cache is over 4 GiB");
    data += reply.chunk();
    if (data.size() >= reply.cache_bytes() || reply.chunk().empty()) return data;
  }
}

}  // namespace shadercache
