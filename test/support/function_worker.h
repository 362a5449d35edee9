#pragma once

#include <functional>
#include <memory>

#include "server/workers/worker.h"

namespace shadercache::testing {

/// A worker with no process, which answers each job by calling a function.
class FunctionWorker final : public Worker {
 public:
  using Answer = std::function<Result(const internal::Job&)>;

  explicit FunctionWorker(Answer answer = nullptr) : answer_(std::move(answer)) {}

  /// For `Scheduler::Options::make_worker`.
  static auto Factory(const Answer& answer = nullptr) {
    return [answer](int /*niceness*/) { return std::make_unique<FunctionWorker>(answer); };
  }

  absl::Status Start() override { return absl::OkStatus(); }
  Result Run(const internal::Job& job) override { return answer_(job); }

 private:
  const Answer answer_;
};

}  // namespace shadercache::testing
