#pragma once

#include "server/core/core.h"
#include "shadercache/v1/pipelines.grpc.pb.h"

namespace shadercache {

class PipelineService final : public v1::Pipelines::Service {
 public:
  explicit PipelineService(Core& core) : core_(core) {}

  grpc::Status Record(grpc::ServerContext* context, const v1::RecordPipelinesRequest* request,
                      v1::RecordPipelinesResponse* response) override;
  grpc::Status ListParts(grpc::ServerContext* context, const v1::ListPartsRequest* request,
                         v1::ListPartsResponse* response) override;
  grpc::Status FetchPart(grpc::ServerContext* context, const v1::FetchPartRequest* request,
                         grpc::ServerWriter<v1::PipelineChunk>* writer) override;
  grpc::Status GetProgress(grpc::ServerContext* context,
                           const v1::GetPipelineProgressRequest* request,
                           v1::GetPipelineProgressResponse* response) override;
  grpc::Status Export(grpc::ServerContext* context, const v1::ExportPipelinesRequest* request,
                      grpc::ServerWriter<v1::PipelineChunk>* writer) override;
  grpc::Status Remove(grpc::ServerContext* context, const v1::RemovePipelinesRequest* request,
                      v1::RemovePipelinesResponse* response) override;

 private:
  Core& core_;
};

}  // namespace shadercache
