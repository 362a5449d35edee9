#include "server/rpc/pipeline_service.h"

#include "server/rpc/chunks.h"
#include "server/rpc/guard.h"
#include "storage/compression.h"

namespace shadercache {

grpc::Status PipelineService::Record(grpc::ServerContext* context,
                                     const v1::RecordPipelinesRequest* request,
                                     v1::RecordPipelinesResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kCompile,
               [&](const Grant& grant) -> absl::Status {
                 // Otherwise one project could have its shaders built into another's cache.
                 RETURN_IF_ERROR(grant.RequireProject(request->application().name()));
                 if (request->job() != 0) {
                   ASSIGN_OR_RETURN(const v1::Job job, core_.jobs.Get(request->job()));
                   RETURN_IF_ERROR(grant.RequireProject(job.spec().project()));
                 }
                 return Reply(core_.pipelines.Record(*request), *response);
               });
}

grpc::Status PipelineService::ListParts(grpc::ServerContext* context,
                                        const v1::ListPartsRequest* request,
                                        v1::ListPartsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead,
               [&](const Grant& grant) -> absl::Status {
                 RETURN_IF_ERROR(grant.RequireProject(request->application()));
                 for (v1::CachePart& part : core_.pipelines.catalog().ListParts(*request))
                   *response->add_parts() = std::move(part);
                 return absl::OkStatus();
               });
}

grpc::Status PipelineService::FetchPart(grpc::ServerContext* context,
                                        const v1::FetchPartRequest* request,
                                        grpc::ServerWriter<v1::PipelineChunk>* writer) {
  return Guard(
      *core_.authenticator, *context, Role::kRead, [&](const Grant& grant) -> absl::Status {
        RETURN_IF_ERROR(grant.RequireProject(request->list().application()));
        ASSIGN_OR_RETURN(const Digest digest, FromProto(request->digest()));
        // Reading it checks it. The store has it compressed already, unless it has just been
        // evicted.
        ASSIGN_OR_RETURN(const std::string data,
                         core_.pipelines.catalog().ReadPart(request->list(), digest));
        const absl::StatusOr<std::string> frame = core_.data.store().view().ReadBlob(digest);
        SendChunks(*writer, {}, frame.ok() ? *frame : Compress(data));
        return absl::OkStatus();
      });
}

grpc::Status PipelineService::GetProgress(grpc::ServerContext* context,
                                          const v1::GetPipelineProgressRequest* request,
                                          v1::GetPipelineProgressResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant& grant) {
    const auto is_wanted = [&](const std::string& name) {
      return grant.Covers(name) &&
             (request->application().empty() || name == request->application());
    };
    for (v1::PipelineProgress& row : core_.pipelines.Progress(
             is_wanted, request->checks_drivers() ? PipelineFarm::Freshness::kProbedAnew
                                                  : PipelineFarm::Freshness::kProbed)) {
      // The answer must fit in one message.
      if (response->ByteSizeLong() > kMessageBudgetBytes / 2) row.clear_failures();
      *response->add_progress() = std::move(row);
    }
    return absl::OkStatus();
  });
}

grpc::Status PipelineService::Export(grpc::ServerContext* context,
                                     const v1::ExportPipelinesRequest* request,
                                     grpc::ServerWriter<v1::PipelineChunk>* writer) {
  return Guard(*core_.authenticator, *context, Role::kCompile,
               [&](const Grant& grant) -> absl::Status {
                 RETURN_IF_ERROR(grant.RequireProject(request->application()));
                 ASSIGN_OR_RETURN(const std::string data, core_.pipelines.Export(*request));
                 SendChunks(*writer, {}, data);
                 return absl::OkStatus();
               });
}

grpc::Status PipelineService::Remove(grpc::ServerContext* context,
                                     const v1::RemovePipelinesRequest* request,
                                     v1::RemovePipelinesResponse* /*response*/) {
  return Guard(
      *core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) -> absl::Status {
        RETURN_IF_ERROR(grant.RequireProject(request->application()));
        RETURN_IF_ERROR(core_.pipelines.catalog().Remove(request->application()));
        LogInfo("removed pipelines", {{"application", request->application()}, {"by", grant.name}});
        return absl::OkStatus();
      });
}

}  // namespace shadercache
