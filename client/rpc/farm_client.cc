#include "client/rpc/farm_client.h"

#include "client/rpc/cache_calls.h"
#include "client/rpc/retry.h"

namespace shadercache {
namespace {

constexpr Method<v1::StartJobRequest, v1::Job> kStartJob{"/shadercache.v1.Farm/StartJob"};
constexpr Method<v1::AddToJobRequest, v1::AddToJobResponse> kAddToJob{
    "/shadercache.v1.Farm/AddToJob"};
constexpr Method<v1::SealJobRequest, v1::Job> kSealJob{"/shadercache.v1.Farm/SealJob"};
constexpr Method<v1::GetJobRequest, v1::Job> kGetJob{"/shadercache.v1.Farm/GetJob"};
constexpr Method<v1::CancelJobRequest, v1::Job> kCancelJob{"/shadercache.v1.Farm/CancelJob"};
constexpr Method<v1::ListJobsRequest, v1::ListJobsResponse> kListJobs{
    "/shadercache.v1.Farm/ListJobs"};
constexpr Method<v1::ListFindingsRequest, v1::Finding> kListFindings{
    "/shadercache.v1.Farm/ListFindings"};
constexpr Method<v1::GetPipelineProgressRequest, v1::GetPipelineProgressResponse> kGetProgress{
    "/shadercache.v1.Pipelines/GetProgress"};
constexpr Method<v1::ExportPipelinesRequest, v1::PipelineChunk> kExport{
    "/shadercache.v1.Pipelines/Export"};
constexpr Method<v1::RemovePipelinesRequest, v1::RemovePipelinesResponse> kRemove{
    "/shadercache.v1.Pipelines/Remove"};

// Long enough for a host to reboot.
constexpr std::chrono::minutes kRetryTimeoutOnceConnected(10);

template <typename Request>
Request Numbered(uint64_t number) {
  Request request;
  request.set_number(number);
  return request;
}

}  // namespace

FarmClient::FarmClient(const std::string& address, const Credentials& credentials,
                       Deadline deadline, std::function<void(const absl::Status&)> on_unavailable)
    : address_(Connection(address, credentials).ChooseAddress(deadline)),
      connection_(address_, credentials),
      on_unavailable_(std::move(on_unavailable)),
      limits_{deadline} {}

absl::Status FarmClient::CallWithRetries(absl::FunctionRef<absl::Status()> attempt) {
  bool was_reported = false;
  absl::Status status = RetryWhileUnavailable(connection_, limits_, [&] {
    absl::Status outcome = attempt();
    if (absl::IsUnavailable(outcome) && limits_.retry_timeout == kRetryTimeoutOnceConnected &&
        !std::exchange(was_reported, true)) {
      on_unavailable_(outcome);
    }
    return outcome;
  });
  if (status.ok()) limits_.retry_timeout = kRetryTimeoutOnceConnected;
  return status;
}

template <typename Request, typename Response>
absl::StatusOr<Response> FarmClient::Ask(Method<Request, Response> method, const Request& request) {
  absl::StatusOr<Response> response;
  RETURN_IF_ERROR(CallWithRetries(
      [&] { return (response = connection_.Ask(method, request, limits_)).status(); }));
  return response;
}

absl::StatusOr<v1::Job> FarmClient::Start(const v1::JobSpec& spec, bool afresh) {
  v1::StartJobRequest request;
  *request.mutable_spec() = spec;
  request.set_afresh(afresh);
  return Ask(kStartJob, request);
}

absl::StatusOr<v1::AddToJobResponse> FarmClient::Add(const v1::AddToJobRequest& request) {
  return Ask(kAddToJob, request);
}

absl::Status FarmClient::AttachOrUpload(std::string_view bytes, v1::Blob& blob) {
  return CallWithRetries(
      [&] { return shadercache::AttachOrUpload(connection_, bytes, blob, limits_); });
}

absl::StatusOr<v1::Job> FarmClient::Seal(uint64_t number, const std::string& tally) {
  v1::SealJobRequest request;
  request.set_number(number);
  request.set_tally(tally);
  return Ask(kSealJob, request);
}

absl::StatusOr<v1::Job> FarmClient::Get(uint64_t number) {
  return Ask(kGetJob, Numbered<v1::GetJobRequest>(number));
}

absl::StatusOr<v1::Job> FarmClient::Cancel(uint64_t number) {
  return Ask(kCancelJob, Numbered<v1::CancelJobRequest>(number));
}

absl::StatusOr<v1::ListJobsResponse> FarmClient::List() { return Ask(kListJobs, {}); }

absl::StatusOr<std::vector<v1::Finding>> FarmClient::Findings(uint64_t number) {
  const auto request = Numbered<v1::ListFindingsRequest>(number);
  std::vector<v1::Finding> findings;
  RETURN_IF_ERROR(CallWithRetries([&] {
    findings.clear();
    return connection_.Stream(kListFindings, request, limits_, [&](const auto& finding) {
      findings.push_back(finding);
      return true;
    });
  }));
  return findings;
}

absl::Status FarmClient::RecordPipelines(const v1::RecordPipelinesRequest& described,
                                         const FindModule& find_module) {
  return CallWithRetries(
      [&] { return shadercache::RecordPipelines(connection_, described, find_module, limits_); });
}

absl::StatusOr<v1::GetPipelineProgressResponse> FarmClient::PipelineProgress(
    const v1::GetPipelineProgressRequest& request) {
  return Ask(kGetProgress, request);
}

absl::StatusOr<std::string> FarmClient::ExportPipelines(const v1::ExportPipelinesRequest& request) {
  std::string data;
  RETURN_IF_ERROR(CallWithRetries([&] {
    data.clear();
    return connection_.Stream(kExport, request, limits_, [&](const v1::PipelineChunk& next) {
      data += next.chunk();
      return true;
    });
  }));
  return data;
}

absl::Status FarmClient::RemovePipelines(const std::string& application) {
  v1::RemovePipelinesRequest request;
  request.set_application(application);
  return Ask(kRemove, request).status();
}

}  // namespace shadercache
