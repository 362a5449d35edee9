#pragma once

#include "server/core/core.h"
#include "shadercache/v1/farm.grpc.pb.h"

namespace shadercache {

class FarmService final : public v1::Farm::Service {
 public:
  explicit FarmService(Core& core) : core_(core) {}

  grpc::Status StartJob(grpc::ServerContext* context, const v1::StartJobRequest* request,
                        v1::Job* job) override;
  grpc::Status AddToJob(grpc::ServerContext* context, const v1::AddToJobRequest* request,
                        v1::AddToJobResponse* response) override;
  grpc::Status SealJob(grpc::ServerContext* context, const v1::SealJobRequest* request,
                       v1::Job* job) override;
  grpc::Status GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                      v1::Job* job) override;
  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override;
  grpc::Status ListFindings(grpc::ServerContext* context, const v1::ListFindingsRequest* request,
                            grpc::ServerWriter<v1::Finding>* writer) override;
  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::Job* job) override;

 private:
  Core& core_;
};

}  // namespace shadercache
