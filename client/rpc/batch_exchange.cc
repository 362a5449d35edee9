#include "client/rpc/batch_exchange.h"

#include <algorithm>

#include "client/rpc/cache_calls.h"
#include "client/rpc/retry.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr Method<v1::CompileRequest, v1::CompileResponse> kCompile{
    "/shadercache.v1.ShaderCache/Compile"};

// How often one item is retried when a running daemon fails it, as after its input was evicted or
// its worker was killed.
constexpr int kMaxRetries = 9;

class Exchange {
 public:
  Exchange(const BatchExchange& exchange, std::span<const ShaderRequest> requests,
           const BatchExchange::OnResult& on_result)
      : exchange_(exchange), requests_(requests), on_result_(on_result), items_(requests.size()) {}

  void Run() {
    for (;;) {
      for (Indices next; !(next = ItemsAt(Step::kLookup)).empty();) Lookup(next);
      for (Indices next; !(next = ItemsAt(Step::kCompile)).empty();) Compile(next);
      if (ItemsAt(Step::kRetry).empty()) return;
      const bool may_retry = retry_.Pause();
      for (size_t index = 0; index < items_.size(); ++index) {
        if (items_[index].step != Step::kRetry) continue;
        items_[index].step = Step::kLookup;
        if (!may_retry) Finish(index, FinalError(items_[index].last_error));
      }
    }
  }

 private:
  enum class Step { kLookup, kCompile, kSent, kRetry, kDone };
  using Indices = std::vector<size_t>;

  struct ItemState {
    uint64_t id = RandomBits();
    Step step = Step::kLookup;
    bool daemon_has_input = false;
    bool missed = false;
    int retries = 0;
    absl::Status last_error;
  };

  // Returns at most one batch of items.
  Indices ItemsAt(Step step) const {
    Indices indices;
    for (size_t i = 0; i < items_.size() && indices.size() < kMaxBatchItems; ++i) {
      if (items_[i].step == step) indices.push_back(i);
    }
    return indices;
  }

  void Describe(v1::Batch& batch) const {
    const RequestSettings& settings = exchange_.settings;
    if (settings.options != Options()) *batch.mutable_options() = ToProto(settings.options);
    batch.set_verify(settings.verify);
    if (!settings.toolchain.empty()) batch.set_toolchain(ValidUtf8(settings.toolchain));
    batch.set_include_reports(settings.include_reports);
    batch.set_omit_reflection(settings.omit_reflection);
  }

  void Describe(size_t index, v1::Item& item) const {
    const ShaderRequest& source = requests_[index];
    item.mutable_input()->mutable_digest()->set_sha256(source.digest.view().data(), Digest::kSize);
    if (!source.name.empty()) item.set_name(ShortName(source.name));
    if (!project_.empty()) item.set_project(project_);
    item.set_traffic(exchange_.settings.traffic);
    item.set_ask_id(source.ask_id != 0 ? source.ask_id : items_[index].id);
  }

  absl::Status FinalError(const absl::Status& last_error) const {
    if (exchange_.limits.stop.stop_requested()) return absl::CancelledError("it was cancelled");
    return absl::IsUnavailable(last_error) ? last_error
                                           : absl::DeadlineExceededError(last_error.message());
  }

  void Finish(size_t index, absl::StatusOr<ServedShader> result) {
    items_[index].step = Step::kDone;
    on_result_(index, std::move(result));
  }

  void TryAgain(size_t index, const absl::Status& last_error) {
    items_[index].step = Step::kRetry;
    items_[index].last_error = last_error;
  }

  void Fail(size_t index, const absl::Status& status) {
    if (absl::IsNotFound(status) && !requests_[index].bytes) return Finish(index, status);
    const bool is_transient = absl::IsUnavailable(status) || absl::IsNotFound(status);
    const bool again = absl::IsResourceExhausted(status) ||
                       (is_transient && ++items_[index].retries <= kMaxRetries);
    again ? TryAgain(index, status) : Finish(index, status);
  }

  void FailCall(std::span<const size_t> indices, Step step, const absl::Status& status) {
    const bool again = absl::IsUnavailable(status) && retry_.MayRetry();
    for (const size_t index : indices) {
      if (items_[index].step != step) continue;
      const absl::Status failure =
          status.ok() ? absl::InternalError("the daemon left it unanswered") : status;
      again ? TryAgain(index, failure) : Finish(index, failure);
    }
  }

  void HandleMiss(size_t index, const v1::Miss& miss) {
    ItemState& state = items_[index];
    const bool has_bytes = requests_[index].bytes.has_value();
    if (!has_bytes && !miss.has_input() && !miss.may_be_shared()) {
      return Finish(index,
                    absl::NotFoundError("the daemon does not know that digest; send the code"));
    }
    state.step = exchange_.on_miss ? Step::kDone : Step::kCompile;
    // After a failure the input is sent again, since the daemon's copy may be the cause.
    state.daemon_has_input = !has_bytes || (miss.has_input() && state.retries == 0);
    if (exchange_.on_miss) exchange_.on_miss(index);
  }

  template <typename Response>
  void HandleResult(size_t index, v1::Result& result, const Response& response,
                    const std::shared_ptr<void>& owner) {
    if (result.has_miss()) return HandleMiss(index, result.miss());
    if (!result.has_shader()) {
      const absl::Status error = FromProto(result.error());
      return Fail(index,
                  error.ok() ? absl::InternalError("the daemon sent an empty answer") : error);
    }
    ItemState& state = items_[index];
    state.missed = state.missed || !result.hit();
    v1::Shader& shader = *result.mutable_shader();
    const absl::Status downloaded =
        DownloadAndVerify(exchange_.connection, *shader.mutable_artifact(), exchange_.limits);
    if (!downloaded.ok()) return Fail(index, downloaded);
    retry_.Reset();
    Finish(index,
           ServedShader{
               {owner, &shader}, !state.missed, response.epoch(), response.invalidation_head()});
  }

  void Lookup(std::span<const size_t> indices) {
    const auto ask = [&](size_t first, size_t end, v1::LookupRequest& request) {
      const auto part = indices.subspan(first, end - first);
      request.set_will_compile(
          std::ranges::all_of(part, [&](size_t i) { return requests_[i].bytes.has_value(); }));
      Describe(*request.mutable_batch());
      for (const size_t index : part) Describe(index, *request.mutable_batch()->add_items());
    };
    const auto take = [&](size_t first, size_t end, const absl::Status& status,
                          const std::shared_ptr<LookupMessages>& messages) {
      const auto part = indices.subspan(first, end - first);
      if (!status.ok() || messages->response.results().empty())
        return FailCall(part, Step::kLookup, status);
      v1::LookupResponse& response = messages->response;
      for (size_t i = 0; i < std::min<size_t>(part.size(), response.results_size()); ++i)
        HandleResult(part[i], *response.mutable_results(i), response, messages);
    };
    exchange_.connection.LookUp(indices.size(), exchange_.limits, ask, take);
  }

  // Adds as many of the misses as fit in one message, and returns which.
  Indices FillBatch(const Indices& misses, v1::Batch& batch) {
    Indices packed;
    size_t bytes = 0;
    for (const size_t index : misses) {
      const size_t inline_bytes = items_[index].daemon_has_input
                                      ? 0
                                      : std::min(requests_[index].bytes->size(), kMaxInlineBytes);
      if (bytes + inline_bytes > kMessageBudgetBytes) break;
      v1::Item item;
      Describe(index, item);
      const absl::Status attached =
          items_[index].daemon_has_input
              ? absl::OkStatus()
              : AttachOrUpload(exchange_.connection, *requests_[index].bytes, *item.mutable_input(),
                               exchange_.limits);
      if (!attached.ok()) {
        // For an upload this code means that the input is too large, which no retry changes.
        absl::IsResourceExhausted(attached) ? Finish(index, attached) : Fail(index, attached);
        continue;
      }
      bytes += item.ByteSizeLong();
      *batch.add_items() = std::move(item);
      items_[index].step = Step::kSent;
      packed.push_back(index);
    }
    return packed;
  }

  void Compile(const Indices& misses) {
    v1::CompileRequest request;
    Describe(*request.mutable_batch());
    const Indices indices = FillBatch(misses, *request.mutable_batch());
    if (indices.empty()) return;
    const auto take = [&](v1::CompileResponse& response) {
      const auto kept = std::make_shared<v1::CompileResponse>(std::move(response));
      for (v1::Result& result : *kept->mutable_results()) {
        const bool expected = result.index() < indices.size() && !result.has_miss() &&
                              items_[indices[result.index()]].step == Step::kSent;
        if (expected) HandleResult(indices[result.index()], result, *kept, kept);
      }
      return true;
    };
    FailCall(indices, Step::kSent,
             exchange_.connection.Stream(kCompile, request, exchange_.limits, take));
  }

  const BatchExchange& exchange_;
  const std::span<const ShaderRequest> requests_;
  const BatchExchange::OnResult& on_result_;
  const std::string project_ = ValidUtf8(exchange_.settings.project);
  std::vector<ItemState> items_;
  Retry retry_{exchange_.connection, exchange_.limits};
};

}  // namespace

void BatchExchange::Run(std::span<const ShaderRequest> requests, const OnResult& on_result) const {
  Exchange(*this, requests, on_result).Run();
}

}  // namespace shadercache
