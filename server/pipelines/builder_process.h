#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include <absl/status/statusor.h>

#include "base/child_process.h"
#include "server/pipelines/target.h"
#include "shadercache/internal/pipelines.pb.h"

namespace shadercache {

/// Runs one of a builder's steps. It fails as `ChildProcess` does if the builder is lost, and is of
/// no more use then. The builder ends with the function, and with the thread that started it.
using CallBuilder =
    std::function<absl::StatusOr<internal::BuilderReply>(const internal::BuilderRequest&)>;

/// `interrupted` ends a call. A builder that nobody waits for runs at the lowest priority.
using StartBuilder = std::function<absl::StatusOr<CallBuilder>(
    const Target&, const std::atomic<bool>& interrupted, bool is_awaited)>;

/// Starts shadercache-pipeline-builder, which cannot open what is `hidden`. `limits` are for each
/// step.
StartBuilder BuilderProcesses(std::vector<std::string> hidden, ProcessLimits limits);

/// Runs a step, and makes no difference between a lost builder and an error of its own.
absl::StatusOr<internal::BuilderReply> RunStep(const CallBuilder& builder,
                                               const internal::BuilderRequest& request);
/// All of the data of a builder's cache.
absl::StatusOr<std::string> TakeCache(const CallBuilder& builder);

}  // namespace shadercache
