#pragma once

#include "server/core/core.h"
#include "shadercache/v1/admin.grpc.pb.h"

namespace shadercache {

class AdminService final : public v1::Admin::Service {
 public:
  explicit AdminService(Core& core) : core_(core) {}

  grpc::Status Identify(grpc::ServerContext* context, const v1::IdentifyRequest* request,
                        v1::Identity* identity) override;
  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* request,
                        v1::Stats* stats) override;
  grpc::Status List(grpc::ServerContext* context, const v1::ListRequest* request,
                    grpc::ServerWriter<v1::ListPage>* writer) override;
  grpc::Status Explain(grpc::ServerContext* context, const v1::ExplainRequest* request,
                       v1::Explanation* explanation) override;
  grpc::Status Reproduce(grpc::ServerContext* context, const v1::ReproduceRequest* request,
                         grpc::ServerWriter<v1::FilePart>* writer) override;
  grpc::Status CheckPack(grpc::ServerContext* context, const v1::CheckPackRequest* request,
                         grpc::ServerWriter<v1::PackProblem>* writer) override;
  grpc::Status Reverify(grpc::ServerContext* context, const v1::ReverifyRequest* request,
                        v1::Reverification* progress) override;
  grpc::Status SelfTest(grpc::ServerContext* context, const v1::SelfTestRequest* request,
                        grpc::ServerWriter<v1::SelfTestRow>* writer) override;
  grpc::Status BackUp(grpc::ServerContext* context, const v1::BackUpRequest* request,
                      grpc::ServerWriter<v1::FilePart>* writer) override;
  grpc::Status Shutdown(grpc::ServerContext* context, const v1::ShutdownRequest* request,
                        v1::ShutdownResponse* response) override;

 private:
  Core& core_;
};

}  // namespace shadercache
