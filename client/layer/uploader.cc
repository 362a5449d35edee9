#include "client/layer/uploader.h"

#include <absl/strings/str_cat.h>

#include "client/layer/capture.h"
#include "client/layer/settings.h"
#include "proto/pipeline_descriptions.h"

namespace shadercache::layer {
namespace {

constexpr std::chrono::seconds kPauseAfterFailedUpload(2);
constexpr std::chrono::seconds kPauseAfterRefusal(60);
constexpr std::chrono::seconds kLongestUpload(120);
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

void Uploader::Send(const CallLimits& limits, bool is_last) {
  const std::vector<SharedObject> pipelines = recorder_.Take();
  recorded_ += pipelines.size();
  if (!options_.capture.empty())
    Capture(options_.capture, options_.application, options_.setup, pipelines);
  if (options_.daemon == nullptr) return;
  if (has_backlog_ && trouble_.ok()) has_backlog_ = !outbox_.IsEmpty();
  // Testers who do not swap gain by this run too.
  v1::DeviceSetup plain = options_.setup;
  plain.clear_swap();
  if (options_.setup.has_swap()) SendAll(pipelines, options_.setup, limits);
  if (const size_t too_large = SendAll(pipelines, plain, limits); too_large > 0) {
    recorded_ -= too_large;
    recorder_.CountUnrecorded("its description is over 2 MiB", too_large);
  }
  if (!has_backlog_ || (!is_last && Now() < next_attempt_)) return;
  trouble_ = outbox_.Drain([&](const v1::RecordPipelinesRequest& request) {
    std::map<Digest, std::string_view> modules;
    for (const std::string& code : request.modules()) modules[Digest::Of(code)] = code;
    return Attempt(request, [&](const Digest& digest) { return modules[digest]; }, limits);
  });
  has_backlog_ = !trouble_.ok();
}

size_t Uploader::SendAll(const std::vector<SharedObject>& pipelines, const v1::DeviceSetup& setup,
                         const CallLimits& limits) {
  v1::RecordPipelinesRequest head;
  *head.mutable_application() = options_.application;
  *head.mutable_setup() = setup;
  RecordingBatch batch(head);
  Modules modules;
  size_t too_large = 0;
  for (const SharedObject& object : pipelines) {
    using enum RecordingBatch::Fit;
    v1::RecordedPipeline pipeline;
    Modules used;
    absl::flat_hash_set<uint64_t> added;
    Flatten(object, added, pipeline, used);
    RecordingBatch::Fit fit = kBatchIsFull;
    while (modules.size() >= kMaxBatchModules || (fit = batch.Add(pipeline)) == kBatchIsFull)
      Deliver(batch.Take(), std::exchange(modules, {}), limits);
    fit == kAdded ? modules.merge(used) : static_cast<void>(++too_large);
  }
  v1::RecordPipelinesRequest last = batch.Take();
  if (const Recorder::Counts unrecorded = recorder_.unrecorded();
      unrecorded != std::exchange(reported_, unrecorded))
    last.mutable_unrecorded()->insert(unrecorded.begin(), unrecorded.end());
  if (!last.pipelines().empty() || !last.unrecorded().empty())
    Deliver(std::move(last), modules, limits);
  return too_large;
}

void Uploader::Deliver(v1::RecordPipelinesRequest request, const Modules& modules,
                       const CallLimits& limits) {
  const auto find_module = [&](const Digest& digest) {
    return modules.contains(digest) ? modules.at(digest)->content : std::string_view();
  };
  // A backlog goes first, which keeps the order of first use.
  if (!has_backlog_) trouble_ = Attempt(request, find_module, limits);
  has_backlog_ = has_backlog_ || !trouble_.ok();
  if (!has_backlog_) return;
  const size_t count = request.pipelines_size();
  if (count == 0) reported_.clear();
  for (const auto& [digest, module] : modules) request.add_modules(module->content);
  if (!outbox_.Add(std::move(request)))
    recorder_.CountUnrecorded("the daemon did not take it, and the outbox was full", count);
}

absl::Status Uploader::Attempt(const v1::RecordPipelinesRequest& request,
                               const FindModule& find_module, CallLimits limits) {
  if (limits.deadline == Deadline::max()) limits.deadline = Now() + patience_;
  absl::Status sent = RecordPipelines(*options_.daemon, request, find_module, limits);
  if (absl::IsDeadlineExceeded(sent)) patience_ = std::min(2 * patience_, kLongestUpload);
  const bool is_refused = !sent.ok() && !absl::IsUnavailable(sent) &&
                          !absl::IsDeadlineExceeded(sent) && !absl::IsCancelled(sent);
  if (is_refused && !std::exchange(has_warned_, true))
    PrintMessage(absl::StrCat("the daemon refuses this game's pipelines: ", sent.message()));
  if (!sent.ok())
    next_attempt_ = Now() + (is_refused ? kPauseAfterRefusal : kPauseAfterFailedUpload);
  // Another token or a larger store can mend any other refusal.
  return absl::IsInvalidArgument(sent) ? absl::OkStatus() : sent;
}

std::string Uploader::Summary() const {
  std::string text = absl::StrCat("pipelines: ", recorded_, " recorded");
  for (const auto& [cause, count] : recorder_.unrecorded())
    absl::StrAppend(&text, ", ", count, " not recorded (", cause, ")");
  if (!trouble_.ok()) absl::StrAppend(&text, ", not yet sent (", trouble_.message(), ")");
  return text;
}

}  // namespace shadercache::layer
