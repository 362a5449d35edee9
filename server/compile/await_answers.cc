#include "server/compile/await_answers.h"

namespace shadercache {
namespace {

class AnswerCollector final : public AnswerSink {
 public:
  explicit AnswerCollector(size_t count)
      : answers_(count, {absl::CancelledError()}), missing_(count) {}

  void Deliver(uint32_t index, Answer answer) override {
    const MutexLock lock(mutex_);
    answers_[index] = std::move(answer);
    --missing_;
    arrived_.notify_one();
  }

  std::vector<Answer> Await(const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    arrived_.wait(mutex_, stop,
                  [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return missing_ == 0; });
    return answers_;
  }

 private:
  Mutex mutex_;
  CondVar arrived_;
  std::vector<Answer> answers_ ABSL_GUARDED_BY(mutex_);
  size_t missing_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::vector<Answer> AwaitAnswers(Dispatcher& dispatcher, std::vector<CompileRequest> requests,
                                 const std::stop_token& stop) {
  const auto collector = std::make_shared<AnswerCollector>(requests.size());
  for (size_t i = 0; i < requests.size(); ++i)
    dispatcher.Submit(std::move(requests[i]), collector, i);
  return collector->Await(stop);
}

}  // namespace shadercache
