#include "server/rpc/admin_service.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "server/admin/explanation.h"
#include "server/admin/pack_check.h"
#include "server/common/log.h"
#include "server/rpc/chunks.h"
#include "server/rpc/guard.h"
#include "server/state/backup.h"

namespace shadercache {
namespace {

using FileWriter = grpc::ServerWriter<v1::FilePart>;

// An empty file takes one message too.
bool SendFile(FileWriter& writer, const std::string& name, const std::string& bytes) {
  v1::FilePart part;
  part.set_name(name);
  return bytes.empty() ? writer.Write(part) : SendChunks(writer, std::move(part), bytes);
}

// A job for each row, so that engines' requests get in between.
absl::Status SendSelfTest(const HasGone& has_gone, Core& core, const std::string& toolchain,
                          grpc::ServerWriter<v1::SelfTestRow>& writer) {
  const Toolset& tools = core.tools;
  const DeviceInfo& device = tools.device->Await();
  if (device.found_device.empty()) {
    return absl::FailedPreconditionError("the daemon has no Vulkan device: " +
                                         device.no_device_reason);
  }
  ASSIGN_OR_RETURN(const ToolchainChoice choice, ChooseToolchain(tools, toolchain));
  ASSIGN_OR_RETURN(internal::Job job, JobFor(tools, choice));
  job.set_device(device.found_device);
  for (size_t number = 0; number < device.self_test_forms.size(); ++number) {
    job.set_self_test_row(number);
    const absl::StatusOr<internal::WorkerMessage> answer =
        AwaitOnce(has_gone, core.pools.device, job);
    if (const absl::Status& status = answer.status(); !status.ok()) {
      return {status.code(), absl::StrCat(device.self_test_forms[number], ": ", status.message())};
    }
    if (!writer.Write(answer->self_test_row())) return absl::CancelledError();
  }
  return absl::OkStatus();
}

}  // namespace

grpc::Status AdminService::Identify(grpc::ServerContext* context,
                                    const v1::IdentifyRequest* /*request*/,
                                    v1::Identity* identity) {
  return Guard(*core_.authenticator, *context, std::nullopt, [&](const Grant& grant) {
    identity->set_name(grant.name);
    for (size_t role = 0; role < kRoleNames.size(); ++role) {
      if (grant.Has(static_cast<Role>(role))) identity->add_roles(kRoleNames[role]);
    }
    identity->mutable_projects()->Add(grant.projects.begin(), grant.projects.end());
    return absl::OkStatus();
  });
}

grpc::Status AdminService::GetStats(grpc::ServerContext* context,
                                    const v1::GetStatsRequest* /*request*/, v1::Stats* stats) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant& grant) {
    *stats = core_.StatsFor(grant);
    return absl::OkStatus();
  });
}

grpc::Status AdminService::List(grpc::ServerContext* context, const v1::ListRequest* request,
                                grpc::ServerWriter<v1::ListPage>* writer) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant& grant) {
    return core_.lists.List(*request, grant,
                            [&](const v1::ListPage& page) { return writer->Write(page); });
  });
}

grpc::Status AdminService::Explain(grpc::ServerContext* context, const v1::ExplainRequest* request,
                                   v1::Explanation* explanation) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant& grant) {
    if (request->batch().items_size() != 1)
      return Reply(ExplainKey(grant, core_.cache, request->key()), *explanation);
    v1::Batch batch = request->batch();
    RETURN_IF_ERROR(ClaimProjects(grant, batch));
    return Reply(ExplainItem(grant, core_.cache, core_.diagnosis, batch), *explanation);
  });
}

grpc::Status AdminService::Reproduce(grpc::ServerContext* context,
                                     const v1::ReproduceRequest* request, FileWriter* writer) {
  return Guard(
      *core_.authenticator, *context, Role::kRead, [&](const Grant& grant) -> absl::Status {
        ASSIGN_OR_RETURN(const Digest key, KeyVisibleTo(grant, core_.cache, request->key()));
        ASSIGN_OR_RETURN(const internal::Files files,
                         MakeReproducer(core_.cache, core_.checker, core_.pools.device, key,
                                        [&] { return context->IsCancelled(); }));
        for (const auto& [name, bytes] : files.by_name()) SendFile(*writer, name, bytes);
        return absl::OkStatus();
      });
}

grpc::Status AdminService::CheckPack(grpc::ServerContext* context,
                                     const v1::CheckPackRequest* request,
                                     grpc::ServerWriter<v1::PackProblem>* writer) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant&) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<v1::PackProblem> problems,
                     shadercache::CheckPack(core_.cache, core_.pools.compile, *request,
                                            [&] { return context->IsCancelled(); }));
    for (const v1::PackProblem& problem : problems) writer->Write(problem);
    return absl::OkStatus();
  });
}

grpc::Status AdminService::Reverify(grpc::ServerContext* context,
                                    const v1::ReverifyRequest* /*request*/,
                                    v1::Reverification* progress) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    RETURN_IF_ERROR(grant.RequireAllProjects());
    RETURN_IF_ERROR(core_.reverifier.Start());
    LogInfo("reverifying", {{"by", grant.name}});
    *progress = core_.reverifier.progress();
    return absl::OkStatus();
  });
}

grpc::Status AdminService::SelfTest(grpc::ServerContext* context,
                                    const v1::SelfTestRequest* request,
                                    grpc::ServerWriter<v1::SelfTestRow>* writer) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    RETURN_IF_ERROR(grant.RequireAllProjects());
    return SendSelfTest([&] { return context->IsCancelled(); }, core_, request->toolchain(),
                        *writer);
  });
}

grpc::Status AdminService::BackUp(grpc::ServerContext* context,
                                  const v1::BackUpRequest* /*request*/, FileWriter* writer) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    RETURN_IF_ERROR(grant.RequireAllProjects());
    LogInfo("backing up", {{"by", grant.name}});
    return shadercache::BackUp(core_.data, std::bind_front(SendFile, std::ref(*writer)));
  });
}

grpc::Status AdminService::Shutdown(grpc::ServerContext* context,
                                    const v1::ShutdownRequest* /*request*/,
                                    v1::ShutdownResponse* /*response*/) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    RETURN_IF_ERROR(grant.RequireAllProjects());
    if (!context->peer().starts_with("unix")) {
      return absl::PermissionDeniedError(
          "only a daemon on a Unix socket can be stopped this way; send it SIGTERM");
    }
    LogInfo("told to stop", {{"by", grant.name}});
    kill(getpid(), SIGTERM);
    return absl::OkStatus();
  });
}

}  // namespace shadercache
