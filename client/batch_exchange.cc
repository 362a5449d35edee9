#include "client/batch_exchange.h"

#include <algorithm>
#include <random>
#include <thread>

#include "client/connection.h"
#include "proto/conversions.h"
#include "proto/size_limits.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstPause(10);
constexpr milliseconds kLongestPause(1000);
// With the pauses between them, a few seconds.
constexpr int kMaxRetries = 9;

// The end of a path says the most.
std::string Shortened(const std::string& name) {
  constexpr size_t kKept = kMaxNameBytes / 3;  // A bad byte grows to three.
  return ValidUtf8(name.substr(name.size() - std::min(name.size(), kKept)));
}

class Exchange {
 public:
  Exchange(const Connection& connection, std::span<const ShaderSource> sources,
           const RequestSettings& settings, const Client::OnResult& on_result)
      : connection_(connection), sources_(sources), settings_(settings), on_result_(on_result) {
    *empty_batch_.mutable_options() = ToProto(settings.options);
    empty_batch_.set_verify(settings.verify);
    empty_batch_.set_toolchain(ValidUtf8(settings.toolchain));
    empty_batch_.set_include_reports(settings.include_reports);
    const std::string project = Shortened(settings.project);
    for (const ShaderSource& source : sources) {
      v1::Item& item = asks_.emplace_back().item;
      *item.mutable_input()->mutable_digest() = DigestProtoOf(source.bytes);
      item.set_name(Shortened(source.name));
      item.set_project(project);
      item.set_traffic(settings.traffic);
      item.set_ask_id(random_());
    }
  }

  void Run() {
    for (milliseconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      const size_t open = InStep(Step::kLookup).size();
      while (!InStep(Step::kLookup).empty()) Lookup();
      while (!InStep(Step::kCompile).empty()) Compile();
      const std::vector<size_t> again = InStep(Step::kRetry);
      if (again.empty()) return;
      if (again.size() < open) pause = kFirstPause;
      // Jitter keeps a farm's clients from all coming back at once.
      const milliseconds wait = pause / 2 + milliseconds(random_() % pause.count());
      std::this_thread::sleep_until(
          std::min(std::chrono::system_clock::now() + wait, settings_.deadline));
      for (const size_t index : again) asks_[index].step = Step::kLookup;
    }
  }

 private:
  enum class Step { kLookup, kCompile, kSent, kRetry, kDone };

  struct Ask {
    v1::Item item;
    Step step = Step::kLookup;
    bool daemon_has_input = false;
    bool missed = false;
    int retries = 0;
  };

  std::vector<size_t> InStep(Step step) const {
    std::vector<size_t> indices;
    for (size_t i = 0; i < asks_.size(); ++i) {
      if (asks_[i].step == step) indices.push_back(i);
    }
    return indices;
  }

  void Finish(size_t index, absl::StatusOr<ServedShader> result) {
    asks_[index].step = Step::kDone;
    on_result_(index, std::move(result));
  }

  void Fail(size_t index, const absl::Status& status) {
    const bool may_pass = absl::IsUnavailable(status) || absl::IsNotFound(status);
    if (may_pass && ++asks_[index].retries <= kMaxRetries) {
      asks_[index].step = Step::kRetry;
    } else {
      Finish(index, status);
    }
  }

  // NotFound of a whole call is about its toolchain, and will not pass.
  void FailCall(std::span<const size_t> indices, Step step, const grpc::Status& status) {
    const absl::Status failure = status.ok() ? absl::InternalError("the daemon left it unanswered")
                                             : connection_.Translate(status);
    for (const size_t index : indices) {
      if (asks_[index].step != step) continue;
      absl::IsNotFound(failure) ? Finish(index, failure) : Fail(index, failure);
    }
  }

  void Take(size_t index, v1::Result& result) {
    Ask& ask = asks_[index];
    if (result.has_miss()) {
      ask.step = Step::kCompile;
      // After a failure, what the daemon has of it is not to be relied on.
      ask.daemon_has_input = result.miss().has_input() && ask.retries == 0;
    } else if (!result.has_shader()) {
      const absl::Status error = FromProto(result.error());
      if (absl::IsResourceExhausted(error)) {
        ask.step = Step::kRetry;
      } else {
        Fail(index, error.ok() ? absl::InternalError("the daemon sent an empty answer") : error);
      }
    } else {
      ask.missed = ask.missed || !result.hit();
      const absl::Status whole =
          connection_.Complete(*result.mutable_shader()->mutable_artifact(), settings_.deadline);
      whole.ok() ? Finish(index, ServedShader{std::move(*result.mutable_shader()), !ask.missed})
                 : Fail(index, whole);
    }
  }

  void Lookup() {
    const std::vector<size_t> indices = InStep(Step::kLookup);
    v1::LookupRequest request;
    request.set_will_compile(true);
    *request.mutable_batch() = empty_batch_;
    for (const size_t index : indices) *request.mutable_batch()->add_items() = asks_[index].item;
    grpc::ClientContext context;
    context.set_deadline(settings_.deadline);
    v1::LookupResponse response;
    const grpc::Status status = connection_.cache().Lookup(&context, request, &response);
    if (!status.ok() || response.results().empty()) return FailCall(indices, Step::kLookup, status);
    for (size_t i = 0; i < std::min<size_t>(indices.size(), response.results_size()); ++i) {
      Take(indices[i], *response.mutable_results(i));
    }
  }

  // Adds as many of the misses as fit in one message, and returns which.
  std::vector<size_t> Pack(v1::Batch& batch) {
    std::vector<size_t> packed;
    size_t bytes = 0;
    for (const size_t index : InStep(Step::kCompile)) {
      if (bytes + kMaxInlineBytes > kMessageBudgetBytes) break;
      Ask& ask = asks_[index];
      v1::Item item = ask.item;
      const absl::Status attached =
          ask.daemon_has_input ? absl::OkStatus()
                               : connection_.Attach(sources_[index].bytes, *item.mutable_input(),
                                                    settings_.deadline);
      if (!attached.ok()) {
        Fail(index, attached);
        continue;
      }
      bytes += item.ByteSizeLong();
      *batch.add_items() = std::move(item);
      ask.step = Step::kSent;
      packed.push_back(index);
    }
    return packed;
  }

  void Compile() {
    v1::CompileRequest request;
    *request.mutable_batch() = empty_batch_;
    const std::vector<size_t> indices = Pack(*request.mutable_batch());
    if (indices.empty()) return;
    grpc::ClientContext context;
    context.set_deadline(settings_.deadline);
    const auto reader = connection_.cache().Compile(&context, request);
    for (v1::CompileResponse response; reader->Read(&response);) {
      for (v1::Result& result : *response.mutable_results()) {
        const bool expected = result.index() < indices.size() && !result.has_miss() &&
                              asks_[indices[result.index()]].step == Step::kSent;
        if (expected) Take(indices[result.index()], result);
      }
    }
    FailCall(indices, Step::kSent, reader->Finish());
  }

  const Connection& connection_;
  const std::span<const ShaderSource> sources_;
  const RequestSettings& settings_;
  const Client::OnResult& on_result_;
  std::mt19937_64 random_{uint64_t{std::random_device()()} << 32 | std::random_device()()};
  v1::Batch empty_batch_;
  std::vector<Ask> asks_;
};

}  // namespace

void ExchangeBatch(const Connection& connection, std::span<const ShaderSource> sources,
                   const RequestSettings& settings, const Client::OnResult& on_result) {
  Exchange(connection, sources, settings, on_result).Run();
}

}  // namespace shadercache
