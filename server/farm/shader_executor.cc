#include "server/farm/shader_executor.h"

namespace shadercache {
namespace {

// Enough to keep some hundreds of workers busy.
constexpr size_t kFleetWindow = 1024;

class RunningShader final : public AnswerSink,
                            public WorkQueue::Listener,
                            public std::enable_shared_from_this<RunningShader> {
 public:
  RunningShader(Dispatcher& dispatcher, CompileRequest request, TaskExecutor::Done done)
      : dispatcher_(dispatcher), request_(std::move(request)), done_(std::move(done)) {}

  void Compile() { dispatcher_.Submit(request_, shared_from_this(), 0); }

  void OnReturned(bool is_set_aside) override {
    if (is_set_aside)
      return done_(
          {request_.name,
           absl::AbortedError("it was set aside, since daemons kept dying while they had it")});
    was_posted_ = true;
    // This finds the result in the remote cache, or else makes it.
    Compile();
  }

  void Deliver(uint32_t /*index*/, Answer answer) override {
    // It was compiled for this job, though maybe elsewhere.
    if (was_posted_) answer.hit_in.reset();
    done_(ResultOf(request_.name, answer));
  }

 private:
  Dispatcher& dispatcher_;
  const CompileRequest request_;
  const TaskExecutor::Done done_;
  bool was_posted_ = false;
};

}  // namespace

absl::StatusOr<BatchReader> ReaderFor(const Toolset& tools, const v1::JobSpec& spec) {
  v1::Batch batch;
  batch.set_toolchain(spec.toolchain());
  batch.set_verify(spec.verify());
  return BatchReader::Open(tools, batch);
}

TaskResult ResultOf(const std::string& name, const Answer& answer) {
  if (!answer.error.ok())
    return {.name = name,
            .error = answer.error,
            .refusal = answer.found ? std::optional(answer.found.key()) : std::nullopt};
  // It would not fit the next time either.
  if (absl::IsResourceExhausted(answer.store_error))
    return {name, absl::FailedPreconditionError(answer.store_error.message())};
  return {.name = name,
          .verdict = answer.selection.verdict,
          .reason = std::string(answer.selection.reason),
          .cached_in = answer.hit_in,
          .cost = answer.found.cost(),
          .miss = answer.miss_reason(),
          .keys = {answer.found.key(), answer.found.target->key()}};
}

// Without the job's toolchain not even this daemon would take a shader from the queue.
bool ShaderExecutor::Shares(const v1::JobSpec& spec) const {
  return queue_.is_open() &&
         ChooseToolchain(tools_, spec.toolchain()).value_or(ToolchainChoice()).toolchain != nullptr;
}

size_t ShaderExecutor::window(const v1::JobSpec& spec) const {
  return Shares(spec) ? std::max(local_window_, kFleetWindow) : local_window_;
}

std::shared_ptr<void> ShaderExecutor::Start(const v1::JobSpec& spec, const internal::Task& task,
                                            Done done) {
  const v1::Item& item = task.shader();
  const absl::StatusOr<BatchReader> reader = ReaderFor(tools_, spec);
  const absl::StatusOr<ShaderRequest> request = reader.ok() ? reader->Read(item) : reader.status();
  if (!request.ok()) {
    done({item.name(), request.status()});
    return nullptr;
  }
  const auto running = std::make_shared<RunningShader>(
      dispatcher_, CompileRequest{*request, item.name(), item.project()}, std::move(done));
  Shares(spec) ? queue_.Post(spec, item, running) : running->Compile();
  return running;
}

}  // namespace shadercache
