#pragma once

#include <functional>

#include <absl/functional/function_ref.h>

#include "client/rpc/pipeline_calls.h"
#include "shadercache/v1/farm.pb.h"

namespace shadercache {

/// The calls of farm.proto and pipelines.proto. After the first has succeeded, they retry while the
/// daemon restarts.
class FarmClient {
 public:
  /// Uses only the first of several addresses that is up, since a job belongs to one daemon.
  /// `deadline` applies to every call. `on_unavailable` is called when retrying starts.
  FarmClient(const std::string& address, const Credentials& credentials, Deadline deadline,
             std::function<void(const absl::Status&)> on_unavailable);

  const std::string& address() const { return address_; }

  absl::StatusOr<v1::Job> Start(const v1::JobSpec& spec, bool afresh);
  absl::StatusOr<v1::AddToJobResponse> Add(const v1::AddToJobRequest& request);
  /// As `AttachOrUpload` of cache_calls.h.
  absl::Status AttachOrUpload(std::string_view bytes, v1::Blob& blob);
  absl::StatusOr<v1::Job> Seal(uint64_t number, const std::string& tally);
  absl::StatusOr<v1::Job> Get(uint64_t number);
  absl::StatusOr<v1::Job> Cancel(uint64_t number);
  absl::StatusOr<v1::ListJobsResponse> List();
  absl::StatusOr<std::vector<v1::Finding>> Findings(uint64_t number);

  /// As `RecordPipelines` of pipeline_calls.h.
  absl::Status RecordPipelines(const v1::RecordPipelinesRequest& described,
                               const FindModule& find_module);
  absl::StatusOr<v1::GetPipelineProgressResponse> PipelineProgress(
      const v1::GetPipelineProgressRequest& request);
  absl::StatusOr<std::string> ExportPipelines(const v1::ExportPipelinesRequest& request);
  absl::Status RemovePipelines(const std::string& application);

 private:
  absl::Status CallWithRetries(absl::FunctionRef<absl::Status()> attempt);
  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(Method<Request, Response> method, const Request& request);

  const std::string address_;
  const Connection connection_;
  const std::function<void(const absl::Status&)> on_unavailable_;
  CallLimits limits_;
};

}  // namespace shadercache
