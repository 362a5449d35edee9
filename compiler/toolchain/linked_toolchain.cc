#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "compiler/toolchain/toolchain.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

using internal::OptimiserRequest;
using internal::OptimiserResponse;

class LinkedToolchain final : public Toolchain {
 public:
  explicit LinkedToolchain(const ProcessLimits& limits) : limits_(limits) {}

  absl::Status Describe() {
    ASSIGN_OR_RETURN(const OptimiserResponse response, Call("the optimiser", {}));
    description_ = response.description();
    return absl::OkStatus();
  }

  const internal::ToolchainDescription& description() const override { return description_; }

  absl::Status Validate(const std::string& module, const Rules& rules) override {
    OptimiserRequest request = Request(OptimiserRequest::VALIDATE, module, rules.env);
    request.set_block_layout(static_cast<v1::BlockLayout>(rules.layout));
    request.set_before_legalization(rules.before_legalization);
    return Call("the validator", request).status();
  }

  absl::StatusOr<std::string> Optimise(const std::string& module, TargetEnv env,
                                       const Passes& passes) override {
    OptimiserRequest request = Request(OptimiserRequest::OPTIMISE, module, env);
    request.mutable_passes()->Add(passes.begin(), passes.end());
    ASSIGN_OR_RETURN(OptimiserResponse response, Call("the optimiser", request));
    return std::move(*response.mutable_module());
  }

 private:
  static OptimiserRequest Request(OptimiserRequest::Call call, const std::string& module,
                                  TargetEnv env) {
    OptimiserRequest request;
    request.set_call(call);
    request.set_module(module);
    request.set_target_env(static_cast<v1::TargetEnv>(env));
    return request;
  }

  absl::Status Exchange(const OptimiserRequest& request, OptimiserResponse& response) {
    if (child_ == nullptr || !child_->alive()) {
      ASSIGN_OR_RETURN(child_, ChildProcess::Start({SiblingProgram("shadercache-optimiser")}));
    }
    RETURN_IF_ERROR(child_->Send(request, limits_));
    return child_->Receive(response, limits_);
  }

  absl::StatusOr<OptimiserResponse> Call(const char* tool, const OptimiserRequest& request) {
    OptimiserResponse response;
    RETURN_IF_ERROR(Blame(tool, Exchange(request, response)));
    RETURN_IF_ERROR(FromProto(response.error()));
    return response;
  }

  const ProcessLimits& limits_;
  std::unique_ptr<ChildProcess> child_;
  internal::ToolchainDescription description_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Toolchain>> StartLinkedToolchain(const ProcessLimits& limits) {
  auto toolchain = std::make_unique<LinkedToolchain>(limits);
  RETURN_IF_ERROR(toolchain->Describe());
  return toolchain;
}

}  // namespace shadercache
