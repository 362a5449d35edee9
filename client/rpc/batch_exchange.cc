#include "client/rpc/batch_exchange.h"

#include <algorithm>
#include <numeric>

#include "client/rpc/cache_calls.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

// The size and number of a batch's parts that measured fastest. The daemon answers one while the
// client reads another.
constexpr size_t kPartItems = 64;
constexpr size_t kPartsInFlight = 4;
// How often one item is retried when a running daemon fails it, as after its input was evicted or
// its worker was killed.
constexpr int kMaxRetries = 9;

// A message whose fields are allocated together. `Arena::Create` would leave them on the heap in
// protobuf 3.21, and `Arena::CreateMessage` is gone from current versions.
template <typename Message>
struct InArena {
  // Enough for one item.
  alignas(8) std::array<char, 1536> first_block;
  google::protobuf::Arena arena{first_block.data(), first_block.size()};
  Message& message = *Message::default_instance().New(&arena);
};

}  // namespace

BatchExchange::BatchExchange(ChannelSet& channels, const RequestSettings& settings,
                             const CallLimits& limits, std::span<const RequestedShader> requests,
                             OnResult on_result, OnMiss on_miss)
    : channels_(channels),
      settings_(settings),
      deadline_(limits.deadline),
      requests_(requests),
      on_result_(std::move(on_result)),
      on_miss_(std::move(on_miss)),
      project_(ValidUtf8(settings.project)),
      items_(requests.size()),
      unfinished_(requests.size()),
      to_look_up_(requests.size()),
      retry_(limits) {
  std::iota(to_look_up_.begin(), to_look_up_.end(), 0);
  for (size_t i = 0; i < items_.size(); ++i)
    items_[i].ask_id = requests[i].ask_id != 0 ? requests[i].ask_id : RandomBits();
}

bool BatchExchange::Advance() {
  while (unfinished_ > 0 &&
         (AdvanceLookups() || AdvanceDownloads() || AdvanceUploads() || AdvanceCompile() ||
          AdvanceRetries()) &&
         Now() < deadline_) {
  }
  if (unfinished_ > 0 && Now() >= deadline_) FailTheRest();
  return unfinished_ == 0;
}

void BatchExchange::Describe(const GrpcChannel& channel, v1::Batch& batch) const {
  batch.set_accept_compressed(channel.is_slow());
  if (settings_.options != Options()) *batch.mutable_options() = ToProto(settings_.options);
  batch.set_verify(settings_.verify);
  if (!settings_.toolchain.empty()) batch.set_toolchain(ValidUtf8(settings_.toolchain));
  batch.set_include_reports(settings_.include_reports);
  batch.set_omit_reflection(settings_.omit_reflection);
}

void BatchExchange::Describe(size_t index, v1::Item& item) const {
  const RequestedShader& source = requests_[index];
  item.mutable_input()->mutable_digest()->set_sha256(source.digest.view().data(), Digest::kSize);
  if (!source.name.empty()) item.set_name(ShortName(source.name));
  if (!project_.empty()) item.set_project(project_);
  item.set_traffic(settings_.traffic);
  item.set_ask_id(items_[index].ask_id);
}

void BatchExchange::SendLookups() {
  while (looked_up_ < to_look_up_.size() && lookup_parts_.size() < kPartsInFlight) {
    if (lookup_ == nullptr) {
      const std::shared_ptr<GrpcChannel> channel = channels_.Choose();
      if (channel == nullptr) return;
      lookup_ = channels_.TakeLookupCall(channel);
    }
    const auto rest = std::span(to_look_up_).subspan(looked_up_);
    const Indices& part =
        lookup_parts_.emplace_back(rest.begin(), rest.begin() + std::min(kPartItems, rest.size()));
    looked_up_ += part.size();
    InArena<v1::LookupRequest> request;
    request.message.set_will_compile(
        std::ranges::all_of(part, [&](size_t i) { return requests_[i].bytes.has_value(); }));
    v1::Batch& batch = *request.message.mutable_batch();
    Describe(lookup_->channel(), batch);
    for (const size_t index : part) Describe(index, *batch.add_items());
    lookup_->Send(request.message, /*is_last=*/false);
  }
}

bool BatchExchange::AdvanceLookups() {
  SendLookups();
  if (lookup_ == nullptr) return false;
  if (lookup_parts_.empty()) {
    channels_.KeepLookupCall(std::move(lookup_));
    return true;
  }
  if (lookup_->is_finished()) {
    const absl::Status status = std::exchange(lookup_, nullptr)->status();
    Indices failed(to_look_up_.begin() + looked_up_, to_look_up_.end());
    for (const Indices& part : std::exchange(lookup_parts_, {}))
      failed.insert(failed.end(), part.begin(), part.end());
    looked_up_ = to_look_up_.size();
    std::ranges::sort(failed);
    FailCall(failed, status.ok() ? absl::UnavailableError("the daemon ended the call") : status);
    return true;
  }
  if (!lookup_->has_message()) return false;

  const auto kept = std::make_shared_for_overwrite<InArena<v1::LookupResponse>>();
  v1::LookupResponse& response = kept->message;
  if (!lookup_->Receive(response)) return true;
  const Indices part = std::move(lookup_parts_.front());
  lookup_parts_.erase(lookup_parts_.begin());
  const size_t answered = std::min<size_t>(part.size(), response.results_size());
  // The rest did not fit in the message.
  if (answered > 0) to_look_up_.insert(to_look_up_.end(), part.begin() + answered, part.end());
  SendLookups();
  if (lookup_parts_.empty()) channels_.KeepLookupCall(std::move(lookup_));
  if (answered == 0) FailCall(part, absl::OkStatus());
  for (size_t i = 0; i < answered; ++i)
    HandleResult(part[i], *response.mutable_results(i),
                 {.epoch = response.epoch(), .invalidation_head = response.invalidation_head()},
                 kept);
  return true;
}

bool BatchExchange::AdvanceDownloads() {
  if (to_download_.empty()) return false;
  if (download_ == nullptr)
    download_ = StartDownload(channels_, *to_download_.front().artifact, deadline_);
  if (!download_->Advance()) return false;
  const absl::Status status = std::exchange(download_, nullptr)->status();
  Download done = std::move(to_download_.front());
  to_download_.erase(to_download_.begin());
  status.ok() ? HandleShader(done.index, std::move(done.served)) : FailItem(done.index, status);
  return true;
}

bool BatchExchange::AdvanceUploads() {
  if (to_upload_.empty()) return false;
  const size_t index = to_upload_.front();
  if (upload_ == nullptr)
    upload_ = StartUpload(channels_, requests_[index].digest, *requests_[index].bytes, deadline_);
  if (!upload_->Advance()) return false;
  const absl::Status status = std::exchange(upload_, nullptr)->status();
  to_upload_.erase(to_upload_.begin());
  if (status.ok()) {
    items_[index].daemon_has_input = true;
    to_compile_.push_back(index);
  } else {
    // For an upload this code means that the input is too large, which no retry changes.
    absl::IsResourceExhausted(status) ? Finish(index, status) : FailItem(index, status);
  }
  return true;
}

// Sends as many of the misses as fit in one message.
void BatchExchange::StartCompile() {
  std::shared_ptr<GrpcChannel> channel = channels_.Choose();
  if (channel == nullptr) return;
  v1::CompileRequest request;
  v1::Batch& batch = *request.mutable_batch();
  Describe(*channel, batch);
  for (size_t bytes = 0; const size_t index : to_compile_) {
    const bool sends_input = !items_[index].daemon_has_input;
    if (compiling_.size() == kMaxBatchItems ||
        bytes + (sends_input ? requests_[index].bytes->size() : 0) > kMessageBudgetBytes)
      break;
    v1::Item& item = *batch.add_items();
    Describe(index, item);
    if (sends_input) item.mutable_input()->set_data(std::string(*requests_[index].bytes));
    bytes += item.ByteSizeLong();
    items_[index].is_compiling = true;
    compiling_.push_back(index);
  }
  to_compile_.erase(to_compile_.begin(), to_compile_.begin() + compiling_.size());
  compile_ = std::make_unique<Call>(std::move(channel), "/shadercache.v1.ShaderCache/Compile");
  compile_->Send(request, /*is_last=*/true);
}

bool BatchExchange::AdvanceCompile() {
  const bool has_all_hits =
      looked_up_ == to_look_up_.size() && lookup_ == nullptr && to_download_.empty();
  if (compile_ == nullptr && !to_compile_.empty() && has_all_hits && to_upload_.empty())
    StartCompile();
  if (compile_ == nullptr) return false;
  if (compile_->is_finished()) {
    const absl::Status status = std::exchange(compile_, nullptr)->status();
    Indices unanswered = std::exchange(compiling_, {});
    std::erase_if(unanswered, [this](size_t index) {
      return !std::exchange(items_[index].is_compiling, false);
    });
    FailCall(unanswered, status);
    return true;
  }
  if (!compile_->has_message()) return false;

  const auto response = std::make_shared<v1::CompileResponse>();
  if (!compile_->Receive(*response)) return true;
  for (v1::Result& result : *response->mutable_results()) {
    if (result.index() >= compiling_.size() || result.has_miss()) continue;
    const size_t index = compiling_[result.index()];
    if (std::exchange(items_[index].is_compiling, false))
      HandleResult(index, result,
                   {.epoch = response->epoch(), .invalidation_head = response->invalidation_head()},
                   response);
  }
  return true;
}

// Items are tried again together, once all else is done.
bool BatchExchange::AdvanceRetries() {
  if (to_retry_.size() < unfinished_) return false;
  if (retry_at_ == Deadline::max()) retry_at_ = retry_.NextAttempt();
  if (Now() < retry_at_) return false;
  retry_at_ = Deadline::max();
  to_look_up_ = std::exchange(to_retry_, {});
  looked_up_ = 0;
  return true;
}

void BatchExchange::HandleResult(size_t index, v1::Result& result, ServedShader served,
                                 const std::shared_ptr<void>& owner) {
  Item& item = items_[index];
  item.last_error = absl::OkStatus();
  if (result.has_miss()) return HandleMiss(index, result.miss());
  if (!result.has_shader()) {
    const absl::Status error = FromProto(result.error());
    return FailItem(index,
                    error.ok() ? absl::InternalError("the daemon sent an empty answer") : error);
  }
  item.has_missed = item.has_missed || !result.hit();
  served.hit = !item.has_missed;
  served.shader = {owner, &result.shader()};
  v1::Blob& artifact = *result.mutable_shader()->mutable_artifact();
  if (artifact.has_compressed()) DecompressArtifact(artifact);
  if (artifact.has_data()) return HandleShader(index, std::move(served));
  to_download_.push_back({index, std::move(served), &artifact});
}

void BatchExchange::HandleMiss(size_t index, const v1::Miss& miss) {
  Item& item = items_[index];
  const std::optional<std::string_view>& bytes = requests_[index].bytes;
  if (!bytes && !miss.has_input() && !miss.may_be_shared())
    return Finish(index,
                  absl::NotFoundError("the daemon does not know that digest; send the code"));
  if (on_miss_) {
    item.is_done = true;
    --unfinished_;
    return on_miss_(index);
  }
  // After a failure the input is sent again, since the daemon's copy may be the cause.
  item.daemon_has_input = !bytes || (miss.has_input() && item.retries == 0);
  (item.daemon_has_input || bytes->size() <= kMaxInlineBytes ? to_compile_ : to_upload_)
      .push_back(index);
}

void BatchExchange::HandleShader(size_t index, ServedShader served) {
  if (const absl::Status checked = CheckArtifact(served.shader->artifact()); !checked.ok())
    return Finish(index, checked);
  retry_.Reset();
  Finish(index, std::move(served));
}

void BatchExchange::FailItem(size_t index, const absl::Status& status) {
  if (absl::IsNotFound(status) && !requests_[index].bytes) return Finish(index, status);
  const bool is_transient = absl::IsUnavailable(status) || absl::IsNotFound(status);
  const bool again =
      absl::IsResourceExhausted(status) || (is_transient && ++items_[index].retries <= kMaxRetries);
  again ? TryAgain(index, status) : Finish(index, status);
}

void BatchExchange::FailCall(const Indices& indices, const absl::Status& status) {
  const bool again = absl::IsUnavailable(status) && retry_.MayRetry(channels_.has_answered());
  const absl::Status failure =
      status.ok() ? absl::InternalError("the daemon left it unanswered") : status;
  for (const size_t index : indices) again ? TryAgain(index, failure) : Finish(index, failure);
}

void BatchExchange::TryAgain(size_t index, const absl::Status& last_error) {
  items_[index].last_error = last_error;
  to_retry_.push_back(index);
}

void BatchExchange::Finish(size_t index, absl::StatusOr<ServedShader> result) {
  items_[index].is_done = true;
  --unfinished_;
  on_result_(index, std::move(result));
}

void BatchExchange::FailTheRest() {
  for (size_t index = 0; index < items_.size(); ++index) {
    const absl::Status error = items_[index].last_error;
    if (items_[index].is_done) continue;
    Finish(index, error.ok()                   ? TimeoutError()
                  : absl::IsUnavailable(error) ? error
                                               : absl::DeadlineExceededError(error.message()));
  }
}

}  // namespace shadercache
