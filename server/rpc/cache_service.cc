#include "server/rpc/cache_service.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/size_limits.h"
#include "server/rpc/chunks.h"
#include "server/workers/await_job.h"

namespace shadercache {
namespace {

absl::Status Receive(grpc::ServerReader<v1::UploadRequest>& reader, EntryCache& cache) {
  v1::UploadRequest first;
  reader.Read(&first);
  ASSIGN_OR_RETURN(auto blob, ReceiveChunks(reader, first));
  cache.PutUpload(blob.first, std::move(blob.second));
  return absl::OkStatus();
}

absl::StatusOr<std::string> BytesOf(const v1::Blob& blob, EntryCache& cache) {
  ASSIGN_OR_RETURN(const Digest digest, DigestOf(blob));
  if (blob.has_data()) return blob.data();
  if (const auto stored = cache.FindBlob(digest)) return *stored;
  return absl::NotFoundError("the daemon does not have the module; send it");
}

absl::StatusOr<internal::Comparison> Compare(grpc::ServerContext& context,
                                             const v1::VerifyRequest& request,
                                             const std::string& toolchain, Core& core) {
  ASSIGN_OR_RETURN(const ToolchainChoice choice, ChooseToolchain(core.tools, toolchain));
  ASSIGN_OR_RETURN(internal::Job job, JobFor(core.tools, choice));
  internal::CompareJob& compare = *job.mutable_compare();
  compare.set_ignore_interface(request.ignore_interface());
  *compare.mutable_options()->mutable_front_end() = request.front_end();
  ASSIGN_OR_RETURN(*compare.mutable_reference(), BytesOf(request.reference(), *core.local));
  ASSIGN_OR_RETURN(*compare.mutable_candidate(), BytesOf(request.candidate(), *core.local));
  absl::StatusOr<internal::Comparison> comparison = AwaitComparison(
      [&] { return context.IsCancelled(); }, core.tools, core.pools, std::move(job));
  if (choice.newer == nullptr || !absl::IsUnimplemented(comparison.status())) return comparison;
  return Compare(context, request, choice.newer->fingerprint(), core);
}

absl::Status TakeReport(Core& core, const v1::ReportHitsRequest& report) {
  const auto has_key = [](const v1::KeyHits& hits) { return hits.key().size() == Digest::kSize; };
  if (static_cast<size_t>(report.hits_size()) > kMaxBatchItems ||
      !std::ranges::all_of(report.hits(), has_key)) {
    return absl::InvalidArgumentError("a report holds at most 1024 keys, of 32 bytes");
  }
  for (const v1::KeyHits& hits : report.hits()) {
    const ResolvedEntry found = core.local->Peek(Digest::Trusted(hits.key()));
    if (found) core.local->Touch(found, {}, hits.count());
    core.counters.CountLocalHits(hits.count(), found ? found.cost() : Cost());
  }
  return absl::OkStatus();
}

}  // namespace

grpc::Status CacheService::Upload(grpc::ServerContext* context,
                                  grpc::ServerReader<v1::UploadRequest>* reader,
                                  v1::UploadResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kCompile, [&](const Grant&) {
    response->set_invalidation_head(core_.invalidation_head());
    return Receive(*reader, *core_.local);
  });
}

grpc::Status CacheService::Download(grpc::ServerContext* context,
                                    const v1::DownloadRequest* request,
                                    grpc::ServerWriter<v1::DownloadResponse>* writer) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant&) -> absl::Status {
    ASSIGN_OR_RETURN(const Digest digest, FromProto(request->digest()));
    const auto blob = core_.policy.MayDownload(digest) ? core_.local->FindBlob(digest) : nullptr;
    if (blob == nullptr)
      return absl::NotFoundError("the artifact is gone; ask for the shader again");
    v1::DownloadResponse message;
    message.set_invalidation_head(core_.invalidation_head());
    SendChunks(*writer, message, *blob);
    return absl::OkStatus();
  });
}

grpc::Status CacheService::Verify(grpc::ServerContext* context, const v1::VerifyRequest* request,
                                  v1::VerifyResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kCompile, [&](const Grant&) -> absl::Status {
    ASSIGN_OR_RETURN(const internal::Comparison comparison,
                     Compare(*context, *request, request->toolchain(), core_));
    *response->mutable_proof() = comparison.proof();
    *response->mutable_check() = comparison.check();
    if (!comparison.has_check() && comparison.proof().outcome() == v1::PROOF_OUTCOME_PROVED)
      response->mutable_check()->set_outcome(v1::OUTCOME_VERIFIED);
    if (response->check().has_device()) core_.counters.CountCheck(response->check());
    response->set_invalidation_head(core_.invalidation_head());
    return absl::OkStatus();
  });
}

grpc::Status CacheService::ListInvalidations(grpc::ServerContext* context,
                                             const v1::ListInvalidationsRequest* request,
                                             v1::ListInvalidationsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant&) {
    *response = core_.data.revocations().Read(request->after());
    response->set_epoch(core_.epoch());
    if (core_.remote->is_behind()) response->set_incomplete(true);
    return absl::OkStatus();
  });
}

grpc::Status CacheService::ReportHits(grpc::ServerContext* context,
                                      const v1::ReportHitsRequest* request,
                                      v1::ReportHitsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant&) {
    response->set_invalidation_head(core_.invalidation_head());
    return TakeReport(core_, *request);
  });
}

grpc::Status CacheService::ReportUncached(grpc::ServerContext* context,
                                          const v1::ReportUncachedRequest* request,
                                          v1::ReportUncachedResponse* /*response*/) {
  return Guard(*core_.authenticator, *context, Role::kRead, [&](const Grant&) {
    for (const auto& [reason, count] : request->counts())
      core_.counters.CountUncached(command::UncachedNamed(reason), count);
    return absl::OkStatus();
  });
}

void CountAnswer(Core& core, const v1::Item& item, const ShaderRequest& request,
                 const Answer& answer) {
  Counters& counters = core.counters;
  const absl::Status& error = answer.error;
  const RequestLabels labels(item, answer.found ? &answer.found.key() : &request.key);
  // A diagnosis would cost more than all the rest of a refusal.
  if (absl::IsResourceExhausted(error)) return counters.CountTurnedAway(labels);
  if (absl::IsUnavailable(error) || absl::IsNotFound(error))
    return CountUnmadeMiss(core, item, request);
  if (!error.ok()) return counters.CountError(labels, std::string(error.message()));
  answer.hit_in ? counters.CountHit(labels, *answer.hit_in, answer.found.cost())
                : counters.CountMiss(labels, answer.miss_reason());
  if (answer.hit_in) {
    std::atomic<uint64_t>& listed = answer.found.named().listed_hit;
    if (const uint64_t stamp = RequestLog::StampOf(labels);
        listed.load(std::memory_order_relaxed) != stamp && counters.log().AddHit(labels))
      listed = stamp;
  }
  core.diagnosis.NoteName(item.project(), item.name(), request.input);
}

void CountUnmadeMiss(Core& core, const v1::Item& item, const ShaderRequest& request) {
  if (core.counters.HasCounted(RequestLabels(item))) return;
  core.counters.CountMiss(RequestLabels(item, &request.key),
                          core.diagnosis.Diagnose(request, item.project(), item.name()));
}

}  // namespace shadercache
