#include "server/pipelines/batch_builder.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/driver_cache_checks.h"
#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"
#include "proto/size_limits.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

// A part ends here, so that it is served soon and is quick to fetch.
constexpr uint64_t kEnoughPartBytes = 8 << 20;
constexpr std::chrono::seconds kEnoughPartTime(10);
// How often a builder may be killed from outside within one batch before that counts as a crash.
constexpr int kMaxKills = 5;
constexpr size_t kVulkanCacheHeaderBytes = 32;

void AddFailure(internal::PartRow& part, const Digest& id, const std::string& label,
                absl::string_view message) {
  internal::PartRow::Failure& failure = *part.add_failures();
  failure.set_id(id.bytes());
  failure.mutable_failure()->set_pipeline(label);
  failure.mutable_failure()->set_message(ShortName(std::string(message)));
}

absl::Status CheckData(const PipelineCatalog::Batch& batch, const std::string& data) {
  if (data.size() > kMaxBlobBytes)
    return absl::ResourceExhaustedError("its native code is over 64 MiB");
  v1::DriverCacheName name;
  *name.mutable_vulkan() = batch.driver;
  return CheckHeader(name, data);
}

}  // namespace

absl::Status BatchBuilder::Open(const Target& target, const PipelineCatalog::Batch& batch) {
  internal::BuilderRequest request;
  *request.mutable_open()->mutable_application() = batch.application;
  *request.mutable_open()->mutable_setup() = batch.setup;
  request.mutable_open()->set_device(target.device);
  const std::string purpose = absl::StrCat(target.name, "\n", batch.driver.SerializeAsString(),
                                           request.SerializeAsString());
  if (builder_ && purpose == purpose_) return absl::OkStatus();
  Rest();
  ASSIGN_OR_RETURN(CallBuilder builder, start_(target, interrupted_, /*is_awaited=*/false));
  const absl::StatusOr<internal::BuilderReply> opened = RunStep(builder, request);
  if (!opened.ok())
    return absl::IsAborted(opened.status())
               ? absl::FailedPreconditionError(opened.status().message())
               : opened.status();
  if (opened->driver().SerializeAsString() != batch.driver.SerializeAsString())
    return absl::AbortedError("the driver has changed");
  builder_ = std::move(builder);
  purpose_ = purpose;
  device_ = opened->device();
  is_fresh_ = true;
  return absl::OkStatus();
}

absl::Status BatchBuilder::Build(const Target& target, const PipelineCatalog::Batch& batch) {
  struct Run {
    Ids ids;
    bool is_suspect = false;
  };
  std::vector<Run> left = {{batch.ids}};
  std::optional<internal::PartRow> extended = batch.extended;
  for (int kills = 0; !left.empty();) {
    const auto [ids, is_suspect] = left.back();
    left.pop_back();
    if (ids.empty()) continue;
    if (is_suspect && !is_fresh_) Rest();
    RETURN_IF_ERROR(Open(target, batch));
    const bool was_fresh = std::exchange(is_fresh_, false) && !extended;
    ASSIGN_OR_RETURN(Attempt attempt, Try(batch, ids, std::exchange(extended, std::nullopt)));
    const size_t done = attempt.done;
    absl::Status loss = attempt.loss;
    if (loss.ok()) {
      RETURN_IF_ERROR(Keep(target, batch, std::move(attempt)));
      left.push_back({ids.subspan(done)});
      continue;
    }
    // All that the builder had made is lost with it.
    Rest();
    if (absl::IsCancelled(loss)) return loss;
    const size_t culprit = std::min(done, ids.size() - 1);
    if (absl::IsUnavailable(loss) && ++kills < kMaxKills) {
      left.push_back({ids, is_suspect});
    } else if (ids.size() > 1 && attempt.label.empty()) {
      left.insert(left.end(), {{ids.subspan(ids.size() / 2)}, {ids.first(ids.size() / 2)}});
    } else if (was_fresh && culprit == 0) {
      Attempt failed;
      if (absl::IsDeadlineExceeded(loss) || absl::IsResourceExhausted(loss))
        failed.part.set_exceeded(catalog_.options().limits_hash);
      AddFailure(failed.part, ids[culprit],
                 attempt.label.empty() ? ids[culprit].hex() : attempt.label, loss.message());
      RETURN_IF_ERROR(Keep(target, batch, std::move(failed)));
      left.insert(left.end(), {{ids.subspan(culprit + 1)}, {ids.first(culprit)}});
    } else {
      // An earlier pipeline may have done the damage, so this one gets a builder to itself.
      left.insert(
          left.end(),
          {{ids.subspan(culprit + 1)}, {ids.first(culprit)}, {ids.subspan(culprit, 1), true}});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<BatchBuilder::Attempt> BatchBuilder::Try(
    const PipelineCatalog::Batch& batch, Ids ids,
    const std::optional<internal::PartRow>& extended) {
  const std::string application = ProgramOf(batch.application);
  Attempt attempt;
  internal::BuilderRequest request;
  request.mutable_start();
  attempt.loss = RunStep(builder_, request).status();
  if (extended && attempt.loss.ok()) {
    v1::ListPartsRequest list;
    list.set_application(batch.application.name());
    *list.mutable_driver() = batch.driver;
    const absl::StatusOr<std::string> data =
        extended->has_data() ? catalog_.ReadPart(list, NameOf(extended->data().digest())) : "";
    request.set_merge(data.value_or(""));
    if (!request.merge().empty()) attempt.loss = RunStep(builder_, request).status();
    if (data.ok()) {
      attempt.part = *extended;
      attempt.part.set_replaces(NameOfPart(*extended).bytes());
    }
  }
  if (!attempt.loss.ok()) return attempt;

  const auto deadline = std::chrono::steady_clock::now() + kEnoughPartTime;
  for (bool is_enough = false; attempt.done < ids.size() && !is_enough; ++attempt.done) {
    const Digest& id = ids[attempt.done];
    absl::StatusOr<internal::BuilderRequest::Build> build = catalog_.Load(application, id);
    if (absl::IsNotFound(build.status())) continue;
    RETURN_IF_ERROR(build.status());
    if (batch.setup.has_swap())
      RETURN_IF_ERROR(swap_(batch.application.name(), batch.setup.swap(), *build));
    const v1::PipelineObject& pipeline = *build->pipeline().objects().rbegin();
    const std::string label = LabelOf(pipeline.kind(), pipeline.name());
    *request.mutable_build() = *std::move(build);
    const absl::StatusOr<internal::BuilderReply> reply = builder_(request);
    if (!reply.ok()) {
      attempt.loss = reply.status();
      attempt.label = label;
      return attempt;
    }
    reply->has_error() ? AddFailure(attempt.part, id, label, reply->error().message())
                       : attempt.part.add_built(id.bytes());
    is_enough =
        reply->cache_bytes() >= kEnoughPartBytes || std::chrono::steady_clock::now() >= deadline;
  }
  absl::StatusOr<std::string> data = TakeCache(builder_);
  attempt.loss = data.ok() ? CheckData(batch, *data) : data.status();
  attempt.data = std::move(data).value_or("");
  return attempt;
}

absl::Status BatchBuilder::Keep(const Target& target, const PipelineCatalog::Batch& batch,
                                Attempt attempt) {
  internal::PartRow& part = attempt.part;
  if (part.built().empty() && part.failures().empty()) return absl::OkStatus();
  part.set_target(target.name);
  part.set_device(device_);
  *part.mutable_driver() = batch.driver;
  if (batch.setup.has_swap()) part.set_swap_tools(catalog_.options().tools_hash);
  part.set_written_at(catalog_.options().now());
  part.set_is_shared(false);
  part.clear_data();
  if (!part.built().empty() && attempt.data.size() > kVulkanCacheHeaderBytes) {
    *part.mutable_data()->mutable_digest() = DigestProtoOf(attempt.data);
    part.mutable_data()->set_xxh3(Xxh3(attempt.data));
  }
  return catalog_.AddPart(ProgramOf(batch.application), std::move(part), attempt.data);
}

}  // namespace shadercache
