#include "client/cli/prewarm/job_feed.h"

#include <future>
#include <map>
#include <set>
#include <thread>

#include <absl/strings/str_cat.h>

#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

constexpr std::chrono::milliseconds kPauseWhenFull(250);
// An upload can be evicted before its batch arrives, but not again and again.
constexpr int kMaxUploads = 4;

// Whether an upload failed because of that one input, so that the other shaders can go on.
bool IsInputRejected(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsInvalidArgument(status) ||
         absl::IsFailedPrecondition(status) || absl::IsOutOfRange(status);
}

struct Batch {
  size_t count() const { return request.items_size() + request.unreadable_size(); }

  // Returns false, and adds nothing, if the batch is full.
  bool Add(const StreamedShader& shader) {
    const absl::StatusOr<Options> options =
        shader.input.ok() ? Canonical(shader.options) : shader.input.status();
    v1::Item item;
    item.set_name(ShortName(shader.name));
    if (options.ok()) *item.mutable_options() = ToProto(*options);
    const bool brings_input = options.ok() && (inputs.empty() || inputs.back() != *shader.input);
    const size_t more = item.ByteSizeLong() + (brings_input ? (*shader.input)->bytes.size() : 0);
    if (count() == kMaxBatchItems || (count() > 0 && bytes + more > kMessageBudgetBytes))
      return false;
    bytes += more;
    if (!options.ok()) {
      AddFailure(item.name(), options.status());
      contents += item.name();
      return true;
    }
    const Digest& digest = inputs.emplace_back(*shader.input)->digest;
    contents += digest.bytes() + Encode(*options);
    item.mutable_input()->mutable_digest()->set_sha256(digest.bytes());
    *request.add_items() = std::move(item);
    return true;
  }

  void AddFailure(const std::string& name, const absl::Status& why) {
    v1::Finding& failure = *request.add_unreadable();
    failure.set_name(name);
    failure.set_message(ShortName(std::string(why.message())));
  }

  // Turns the items whose input is among `rejected` into failures. The count stays the same.
  void FailItems(const std::map<const StreamedInput*, absl::Status>& rejected) {
    for (size_t i = 0; i < inputs.size();) {
      const auto found = rejected.find(inputs[i].get());
      if (found == rejected.end()) {
        ++i;
        continue;
      }
      AddFailure(request.items(i).name(), found->second);
      request.mutable_items()->DeleteSubrange(i, 1);
      inputs.erase(inputs.begin() + i);
    }
  }

  v1::AddToJobRequest request;
  // How often the daemon has asked for each input since it last had no room.
  std::map<const StreamedInput*, int> uploads;
  // One for each item.
  std::vector<std::shared_ptr<const StreamedInput>> inputs;
  // What the tally covers.
  std::string contents;
  // The request's size if the daemon wants all of its inputs.
  size_t bytes = 0;
};

class Sender {
 public:
  Sender(FarmClient& client, v1::Job job, const std::function<void(const v1::Job&)>& on_progress)
      : client_(client), job_(std::move(job)), on_progress_(on_progress) {}

  absl::Status Send(Batch batch) {
    if (batch.count() == 0) return absl::OkStatus();
    tally_ = Digest::Of(tally_ + batch.contents).bytes();
    batch.request.set_number(job_.number());
    batch.request.set_offset(offset_);
    batch.request.set_tally(tally_);
    while (job_.state() == v1::JOB_STATE_OPEN && job_.shaders() == offset_)
      RETURN_IF_ERROR(SendOnce(batch));
    if (job_.state() == v1::JOB_STATE_CANCELLED) return absl::CancelledError();
    offset_ += batch.count();
    if (job_.shaders() < offset_ || (job_.shaders() == offset_ && job_.tally() != tally_))
      return absl::AbortedError("the job has other shaders than these");
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Job> Finish(const absl::Status& sent) {
    if (job_.state() == v1::JOB_STATE_CANCELLED) return job_;
    RETURN_IF_ERROR(sent);
    return client_.Seal(job_.number(), tally_);
  }

 private:
  absl::Status SendOnce(Batch& batch) {
    absl::StatusOr<v1::AddToJobResponse> response = client_.Add(batch.request);
    if (absl::IsResourceExhausted(response.status())) {
      batch.uploads.clear();
      return AwaitRoom();
    }
    RETURN_IF_ERROR(response.status());
    job_ = response->job();
    on_progress_(job_);
    return SendInputs(batch, *response);
  }

  absl::Status SendInputs(Batch& batch, const v1::AddToJobResponse& response) {
    std::map<const StreamedInput*, absl::Status> rejected;
    std::set<const StreamedInput*> wanted;
    for (const uint32_t index : response.inputs_wanted()) {
      if (index >= batch.inputs.size())
        return absl::InternalError("the daemon wants an input that is not in the batch");
      const StreamedInput* const input = batch.inputs[index].get();
      // Permutations share an input, which counts once.
      if (wanted.insert(input).second && ++batch.uploads[input] > kMaxUploads)
        rejected[input] = absl::ResourceExhaustedError("the daemon's store has no room for it");
      if (rejected.contains(input)) continue;
      const absl::Status sent = client_.AttachOrUpload(
          input->bytes, *batch.request.mutable_items(index)->mutable_input());
      if (!IsInputRejected(sent)) RETURN_IF_ERROR(sent);
      if (!sent.ok()) rejected[input] = sent;
    }
    batch.FailItems(rejected);
    return absl::OkStatus();
  }

  // Waits until there is room for more than one batch, since each refusal wastes an upload.
  absl::Status AwaitRoom() {
    const uint64_t full = job_.waiting();
    do {
      std::this_thread::sleep_for(kPauseWhenFull);
      ASSIGN_OR_RETURN(job_, client_.Get(job_.number()));
      on_progress_(job_);
    } while (job_.waiting() > full / 8 * 7);
    return absl::OkStatus();
  }

  FarmClient& client_;
  v1::Job job_;
  const std::function<void(const v1::Job&)>& on_progress_;
  uint64_t offset_ = 0;
  std::string tally_;
};

absl::Status SendPipelines(FarmClient& client, uint64_t job, PipelineImport& pipelines,
                           const FeedOptions& options) {
  absl::Status sent =
      pipelines.Finish([&](v1::RecordPipelinesRequest& request, const FindModule& find_module) {
        request.set_job(job);
        return client.RecordPipelines(request, find_module);
      });
  for (const auto& [cause, count] : pipelines.unread())
    options.on_warning(
        absl::StrCat(Counted(count, "pipeline is", "pipelines are"), " left out: ", cause));
  // The shaders are worth having without the pipelines.
  const bool is_refused = absl::IsPermissionDenied(sent) || absl::IsUnimplemented(sent) ||
                          absl::IsFailedPrecondition(sent);
  if (!is_refused || options.only_pipelines) return sent;
  options.on_warning(
      absl::StrCat("the daemon takes no more of the pipelines: ", sent.message(),
                   absl::IsPermissionDenied(sent) ? "; --application names their project" : ""));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Job> FeedJob(FarmClient& client, v1::Job job,
                                const std::vector<ManifestEntry>& entries,
                                const FeedOptions& options) {
  const uint64_t number = job.number();
  const bool is_dry = job.spec().dry_run();
  Sender sender(client, std::move(job), options.on_progress);
  PipelineImport pipelines(options.application);
  Batch batch;
  // The daemon looks one batch up while the next is read.
  std::future<absl::Status> sending;
  const auto await = [&] { return sending.valid() ? sending.get() : absl::OkStatus(); };
  const auto take = [&](const StreamedShader& shader) {
    if (options.only_pipelines && shader.input.ok()) return absl::OkStatus();
    while (!batch.Add(shader)) {
      RETURN_IF_ERROR(await());
      sending = std::async(std::launch::async, &Sender::Send, &sender, std::exchange(batch, {}));
    }
    return absl::OkStatus();
  };
  absl::Status status = StreamShaders(entries, take, pipelines);
  status.Update(await());
  if (status.ok()) status = sender.Send(std::exchange(batch, {}));
  if (status.ok() && !is_dry) status = SendPipelines(client, number, pipelines, options);
  if (const size_t count = is_dry ? pipelines.count() : 0; count > 0) {
    options.on_warning(absl::StrCat("the captures also hold ",
                                    Counted(count, "pipeline", "pipelines"),
                                    ", which a dry run does not look up"));
  }
  return sender.Finish(status);
}

}  // namespace shadercache::cli
