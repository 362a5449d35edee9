#include "server/rpc/farm_service.h"

#include <absl/cleanup/cleanup.h>

#include "base/status_macros.h"
#include "server/common/log.h"
#include "server/rpc/guard.h"

namespace shadercache {
namespace {

absl::StatusOr<v1::Job> Start(const Grant& grant, Core& core, v1::StartJobRequest request) {
  RETURN_IF_ERROR(grant.Claim(*request.mutable_spec()->mutable_project()));
  // A pin takes room that nothing frees.
  if (!request.spec().pin().empty()) RETURN_IF_ERROR(grant.Require(Role::kAdmin));
  const v1::JobSpec& spec = request.spec();
  ASSIGN_OR_RETURN(v1::Job job, core.intake.Start(spec, request.afresh()));
  if (!spec.pin().empty())
    LogInfo("pinning", {{"by", grant.name}, {"project", spec.project()}, {"pin", spec.pin()}});
  return job;
}

absl::StatusOr<v1::Job> Cancel(Core& core, uint64_t number) {
  ASSIGN_OR_RETURN(const v1::Job job, core.jobs.Get(number));
  const bool is_going_on = IsUnfinished(core.pipelines.WithPipelines(job));
  if (is_going_on) RETURN_IF_ERROR(core.pipelines.catalog().DropJob(number));
  return core.jobs.Cancel(number, is_going_on);
}

absl::Status ReplyWithJob(Core& core, absl::StatusOr<v1::Job> job, v1::Job& response) {
  RETURN_IF_ERROR(job.status());
  response = core.pipelines.WithPipelines(*std::move(job));
  return absl::OkStatus();
}

grpc::Status GuardJob(Core& core, const grpc::ServerContext& context, Role role, uint64_t number,
                      absl::FunctionRef<absl::Status()> work) {
  return Guard(*core.authenticator, context, role, [&](const Grant& grant) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Job job, core.jobs.Get(number));
    RETURN_IF_ERROR(grant.RequireProject(job.spec().project()));
    if (role == Role::kRead) return work();
    if (!job.spec().pin().empty()) RETURN_IF_ERROR(grant.Require(Role::kAdmin));
    const absl::Cleanup wake = [&] { core.job_runner.Wake(); };
    return work();
  });
}

}  // namespace

grpc::Status FarmService::StartJob(grpc::ServerContext* context, const v1::StartJobRequest* request,
                                   v1::Job* job) {
  return Guard(*core_.authenticator, *context, Role::kCompile, [&](const Grant& grant) {
    const absl::Cleanup wake = [&] { core_.job_runner.Wake(); };
    return ReplyWithJob(core_, Start(grant, core_, *request), *job);
  });
}

grpc::Status FarmService::AddToJob(grpc::ServerContext* context, const v1::AddToJobRequest* request,
                                   v1::AddToJobResponse* response) {
  return GuardJob(core_, *context, Role::kCompile, request->number(),
                  [&] { return Reply(core_.intake.Add(*request), *response); });
}

grpc::Status FarmService::SealJob(grpc::ServerContext* context, const v1::SealJobRequest* request,
                                  v1::Job* job) {
  return GuardJob(core_, *context, Role::kCompile, request->number(), [&] {
    return ReplyWithJob(core_, core_.jobs.Seal(request->number(), request->tally()), *job);
  });
}

grpc::Status FarmService::GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                                 v1::Job* job) {
  return GuardJob(core_, *context, Role::kRead, request->number(),
                  [&] { return ReplyWithJob(core_, core_.jobs.Get(request->number()), *job); });
}

grpc::Status FarmService::ListJobs(grpc::ServerContext* context,
                                   const v1::ListJobsRequest* /*request*/,
                                   v1::ListJobsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant& grant) {
    for (v1::Job& job : core_.jobs.List()) {
      if (grant.Covers(job.spec().project()))
        *response->add_jobs() = core_.pipelines.WithPipelines(std::move(job));
    }
    return absl::OkStatus();
  });
}

grpc::Status FarmService::ListFindings(grpc::ServerContext* context,
                                       const v1::ListFindingsRequest* request,
                                       grpc::ServerWriter<v1::Finding>* writer) {
  return GuardJob(core_, *context, Role::kRead, request->number(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<v1::Finding> findings,
                     core_.jobs.Findings(request->number()));
    for (const v1::Finding& finding : findings) writer->Write(finding);
    for (const v1::Finding& finding : core_.pipelines.FindingsOf(request->number()))
      writer->Write(finding);
    return absl::OkStatus();
  });
}

grpc::Status FarmService::CancelJob(grpc::ServerContext* context,
                                    const v1::CancelJobRequest* request, v1::Job* job) {
  return GuardJob(core_, *context, Role::kCompile, request->number(),
                  [&] { return ReplyWithJob(core_, Cancel(core_, request->number()), *job); });
}

}  // namespace shadercache
