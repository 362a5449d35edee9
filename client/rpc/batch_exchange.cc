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

// Of one item, by a daemon that is there: its input was evicted, say, or its worker killed.
constexpr int kMaxSetbacks = 9;

class Exchange {
 public:
  Exchange(const BatchExchange& terms, std::span<const ShaderSource> sources,
           const BatchExchange::OnResult& on_result)
      : terms_(terms), sources_(sources), on_result_(on_result), asks_(sources.size()) {}

  void Run() {
    for (;;) {
      for (Indices next; !(next = InStep(Step::kLookup)).empty();) Lookup(next);
      for (Indices next; !(next = InStep(Step::kCompile)).empty();) Compile(next);
      if (InStep(Step::kRetry).empty()) return;
      const bool goes_on = retry_.Pause();
      for (size_t index = 0; index < asks_.size(); ++index) {
        if (asks_[index].step != Step::kRetry) continue;
        asks_[index].step = Step::kLookup;
        if (!goes_on) Finish(index, GiveUp(asks_[index].setback));
      }
    }
  }

 private:
  enum class Step { kLookup, kCompile, kSent, kRetry, kDone };
  using Indices = std::vector<size_t>;

  struct Ask {
    uint64_t id = RandomBits();
    Step step = Step::kLookup;
    bool daemon_has_input = false;
    bool missed = false;
    int setbacks = 0;
    absl::Status setback;
  };

  // As many as a batch holds.
  Indices InStep(Step step) const {
    Indices indices;
    for (size_t i = 0; i < asks_.size() && indices.size() < kMaxBatchItems; ++i) {
      if (asks_[i].step == step) indices.push_back(i);
    }
    return indices;
  }

  void Describe(v1::Batch& batch) const {
    const RequestSettings& settings = terms_.settings;
    if (settings.options != Options()) *batch.mutable_options() = ToProto(settings.options);
    batch.set_verify(settings.verify);
    if (!settings.toolchain.empty()) batch.set_toolchain(ValidUtf8(settings.toolchain));
    batch.set_include_reports(settings.include_reports);
    batch.set_omit_reflection(settings.omit_reflection);
  }

  void Describe(size_t index, v1::Item& item) const {
    const ShaderSource& source = sources_[index];
    item.mutable_input()->mutable_digest()->set_sha256(source.digest.view().data(), Digest::kSize);
    if (!source.name.empty()) item.set_name(ShortName(source.name));
    if (!project_.empty()) item.set_project(project_);
    item.set_traffic(terms_.settings.traffic);
    item.set_ask_id(source.ask_id != 0 ? source.ask_id : asks_[index].id);
  }

  absl::Status GiveUp(const absl::Status& setback) const {
    if (terms_.limit.stop.stop_requested()) return absl::CancelledError("it was cancelled");
    return absl::IsUnavailable(setback) ? setback : absl::DeadlineExceededError(setback.message());
  }

  void Finish(size_t index, absl::StatusOr<ServedShader> result) {
    asks_[index].step = Step::kDone;
    on_result_(index, std::move(result));
  }

  void TryAgain(size_t index, const absl::Status& setback) {
    asks_[index].step = Step::kRetry;
    asks_[index].setback = setback;
  }

  void Fail(size_t index, const absl::Status& status) {
    if (absl::IsNotFound(status) && !sources_[index].bytes) return Finish(index, status);
    const bool may_pass = absl::IsUnavailable(status) || absl::IsNotFound(status);
    const bool again =
        absl::IsResourceExhausted(status) || (may_pass && ++asks_[index].setbacks <= kMaxSetbacks);
    again ? TryAgain(index, status) : Finish(index, status);
  }

  void FailCall(std::span<const size_t> indices, Step step, const absl::Status& status) {
    const bool again = absl::IsUnavailable(status) && retry_.Bears();
    for (const size_t index : indices) {
      if (asks_[index].step != step) continue;
      const absl::Status failure =
          status.ok() ? absl::InternalError("the daemon left it unanswered") : status;
      again ? TryAgain(index, failure) : Finish(index, failure);
    }
  }

  void TakeMiss(size_t index, const v1::Miss& miss) {
    Ask& ask = asks_[index];
    const bool has_bytes = sources_[index].bytes.has_value();
    if (!has_bytes && !miss.has_input() && !miss.may_be_shared()) {
      return Finish(index,
                    absl::NotFoundError("the daemon does not know that digest; send the code"));
    }
    ask.step = terms_.on_miss ? Step::kDone : Step::kCompile;
    // After a failure, what the daemon has of it is not to be relied on.
    ask.daemon_has_input = !has_bytes || (miss.has_input() && ask.setbacks == 0);
    if (terms_.on_miss) terms_.on_miss(index);
  }

  template <typename Response>
  void Take(size_t index, v1::Result& result, const Response& response,
            const std::shared_ptr<void>& owner) {
    if (result.has_miss()) return TakeMiss(index, result.miss());
    if (!result.has_shader()) {
      const absl::Status error = FromProto(result.error());
      return Fail(index,
                  error.ok() ? absl::InternalError("the daemon sent an empty answer") : error);
    }
    Ask& ask = asks_[index];
    ask.missed = ask.missed || !result.hit();
    v1::Shader& shader = *result.mutable_shader();
    const absl::Status whole =
        Complete(terms_.connection, *shader.mutable_artifact(), terms_.limit);
    if (!whole.ok()) return Fail(index, whole);
    retry_.Reset();
    Finish(index,
           ServedShader{
               {owner, &shader}, !ask.missed, response.epoch(), response.invalidation_head()});
  }

  void Lookup(std::span<const size_t> indices) {
    const auto ask = [&](size_t first, size_t end, v1::LookupRequest& request) {
      const auto part = indices.subspan(first, end - first);
      request.set_will_compile(
          std::ranges::all_of(part, [&](size_t i) { return sources_[i].bytes.has_value(); }));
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
        Take(part[i], *response.mutable_results(i), response, messages);
    };
    terms_.connection.LookUp(indices.size(), terms_.limit, ask, take);
  }

  // Adds as many of the misses as fit in one message, and returns which.
  Indices Pack(const Indices& misses, v1::Batch& batch) {
    Indices packed;
    size_t bytes = 0;
    for (const size_t index : misses) {
      const size_t inline_bytes = asks_[index].daemon_has_input
                                      ? 0
                                      : std::min(sources_[index].bytes->size(), kMaxInlineBytes);
      if (bytes + inline_bytes > kMessageBudgetBytes) break;
      v1::Item item;
      Describe(index, item);
      const absl::Status attached = asks_[index].daemon_has_input
                                        ? absl::OkStatus()
                                        : Attach(terms_.connection, *sources_[index].bytes,
                                                 *item.mutable_input(), terms_.limit);
      if (!attached.ok()) {
        Fail(index, attached);
        continue;
      }
      bytes += item.ByteSizeLong();
      *batch.add_items() = std::move(item);
      asks_[index].step = Step::kSent;
      packed.push_back(index);
    }
    return packed;
  }

  void Compile(const Indices& misses) {
    v1::CompileRequest request;
    Describe(*request.mutable_batch());
    const Indices indices = Pack(misses, *request.mutable_batch());
    if (indices.empty()) return;
    const auto take = [&](v1::CompileResponse& response) {
      const auto kept = std::make_shared<v1::CompileResponse>(std::move(response));
      for (v1::Result& result : *kept->mutable_results()) {
        const bool expected = result.index() < indices.size() && !result.has_miss() &&
                              asks_[indices[result.index()]].step == Step::kSent;
        if (expected) Take(indices[result.index()], result, *kept, kept);
      }
      return true;
    };
    FailCall(indices, Step::kSent, terms_.connection.Stream(kCompile, request, terms_.limit, take));
  }

  const BatchExchange& terms_;
  const std::span<const ShaderSource> sources_;
  const BatchExchange::OnResult& on_result_;
  const std::string project_ = ValidUtf8(terms_.settings.project);
  std::vector<Ask> asks_;
  Retry retry_{terms_.connection, terms_.limit};
};

}  // namespace

void BatchExchange::Run(std::span<const ShaderSource> sources, const OnResult& on_result) const {
  Exchange(*this, sources, on_result).Run();
}

}  // namespace shadercache
