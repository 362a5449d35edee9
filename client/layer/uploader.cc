#include "client/layer/uploader.h"

#include <absl/strings/str_cat.h>

#include "client/layer/capture.h"
#include "client/rpc/pipeline_calls.h"
#include "proto/pipeline_descriptions.h"

namespace shadercache::layer {
namespace {

constexpr std::chrono::seconds kPauseAfterFailedUpload(2);
// A batch for the outbox is copied with its modules.
constexpr size_t kMaxBatchModules = 512;

// Adds the object after all that it uses, each once.
void Flatten(const SharedObject& object, absl::flat_hash_set<uint64_t>& added,
             v1::RecordedPipeline& pipeline, std::map<Digest, SharedObject>& modules) {
  if (!added.insert(object->name).second) return;
  for (const SharedObject& used : object->uses) Flatten(used, added, pipeline, modules);
  v1::PipelineObject& entry = *pipeline.add_objects();
  entry.set_kind(object->kind);
  entry.set_name(object->name);
  if (!IsModule(entry)) return entry.set_content(object->content);
  const Digest& digest =
      object->digest ? *object->digest : object->digest.emplace(Digest::Of(object->content));
  entry.set_content(digest.bytes());
  modules.emplace(digest, object);
}

}  // namespace

Uploader::Batch Uploader::EmptyBatch() const {
  Batch batch;
  *batch.request.mutable_application() = options_.application;
  *batch.request.mutable_setup() = options_.setup;
  return batch;
}

void Uploader::Send(const CallLimits& limits, bool is_last) {
  const std::vector<SharedObject> pipelines = recorder_.Take();
  recorded_ += pipelines.size();
  if (!options_.capture.empty())
    Capture(options_.capture, options_.application, options_.setup, pipelines);
  if (options_.daemon == nullptr) return;
  if (has_backlog_ && (is_last || Now() >= next_attempt_)) {
    trouble_ = outbox_.Drain([&](const v1::RecordPipelinesRequest& request) {
      std::map<Digest, std::string_view> modules;
      for (const std::string& code : request.modules()) modules[Digest::Of(code)] = code;
      return options_.daemon == nullptr
                 ? absl::OkStatus()
                 : Judge(RecordPipelines(
                             *options_.daemon, request,
                             [&](const Digest& digest) { return modules[digest]; }, limits),
                         request.pipelines_size());
    });
    has_backlog_ = !trouble_.ok();
  }
  Batch batch = EmptyBatch();
  for (const SharedObject& object : pipelines) {
    v1::RecordedPipeline pipeline;
    std::map<Digest, SharedObject> modules;
    absl::flat_hash_set<uint64_t> added;
    Flatten(object, added, pipeline, modules);
    pipeline.set_id(PipelineId(options_.setup, pipeline).bytes());
    const size_t bytes = pipeline.ByteSizeLong();
    if (bytes > kMaxDescriptionBytes) {
      --recorded_;
      recorder_.CountUnrecorded("its description is over 2 MiB", 1);
      continue;
    }
    if (IsFull(batch.request, batch.bytes + bytes) || batch.modules.size() >= kMaxBatchModules)
      Deliver(std::exchange(batch, EmptyBatch()), limits);
    batch.bytes += bytes;
    batch.modules.merge(modules);
    *batch.request.add_pipelines() = std::move(pipeline);
  }
  if (const Recorder::Counts unrecorded = recorder_.unrecorded();
      unrecorded != std::exchange(reported_, unrecorded))
    batch.request.mutable_unrecorded()->insert(unrecorded.begin(), unrecorded.end());
  if (!batch.request.pipelines().empty() || !batch.request.unrecorded().empty())
    Deliver(std::move(batch), limits);
}

void Uploader::Deliver(Batch batch, const CallLimits& limits) {
  const auto find_module = [&](const Digest& digest) {
    return batch.modules.contains(digest) ? batch.modules.at(digest)->content : std::string_view();
  };
  const size_t count = batch.request.pipelines_size();
  if (options_.daemon == nullptr) return;
  // A backlog goes first, which keeps the order of first use.
  if (!has_backlog_)
    trouble_ = Judge(RecordPipelines(*options_.daemon, batch.request, find_module, limits), count);
  if (trouble_.ok()) return;
  has_backlog_ = true;
  reported_.clear();
  for (const auto& [digest, module] : batch.modules) batch.request.add_modules(module->content);
  if (!outbox_.Add(std::move(batch.request)))
    recorder_.CountUnrecorded("the daemon was out of reach, and the outbox was full", count);
}

absl::Status Uploader::Judge(const absl::Status& sent, size_t pipelines) {
  if (absl::IsUnavailable(sent) || absl::IsDeadlineExceeded(sent) || absl::IsCancelled(sent) ||
      absl::IsResourceExhausted(sent) || absl::IsUnauthenticated(sent)) {
    next_attempt_ = Now() + kPauseAfterFailedUpload;
    return sent;
  }
  if (!sent.ok() && pipelines > 0) refusal_ = std::string(sent.message());
  // The daemon is too old, or this client may only read.
  if (absl::IsUnimplemented(sent) || absl::IsPermissionDenied(sent)) options_.daemon = nullptr;
  return absl::OkStatus();
}

std::string Uploader::Summary() const {
  std::string text = absl::StrCat("pipelines: ", recorded_, " recorded");
  for (const auto& [cause, count] : recorder_.unrecorded())
    absl::StrAppend(&text, ", ", count, " not recorded (", cause, ")");
  if (!trouble_.ok()) absl::StrAppend(&text, ", not yet sent (", trouble_.message(), ")");
  if (!refusal_.empty()) absl::StrAppend(&text, ", refused (", refusal_, ")");
  return text;
}

}  // namespace shadercache::layer
