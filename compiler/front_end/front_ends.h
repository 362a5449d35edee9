#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/child_process.h"
#include "proto/identity/options.h"
#include "shadercache/internal/front_end.pb.h"

namespace shadercache {

/// glslang and vkd3d, in a long-lived child, so that their crashes cost no Vulkan device. For one
/// thread at a time.
///
/// A call returns InvalidArgument for a fault of the input, and Unimplemented for what the tool
/// cannot do or crashes on. It can also fail as `ChildProcess` does, at a limit or from outside.
class FrontEnds {
 public:
  /// `limits` is read at each call, and must outlive it.
  explicit FrontEnds(const ProcessLimits& limits) : limits_(limits) {}

  /// From now on, a call fails with Unavailable if the child that it starts has other tools.
  void Expect(const v1::FrontEnds& description) { expected_ = description; }
  absl::StatusOr<v1::FrontEnds> Describe();

  /// Of a bundle. Errors and warnings are as compiler/source/diagnostics.h has them.
  absl::StatusOr<internal::FrontEndOutput> CompileSource(const std::string& bundle,
                                                         const Options& options);

  // Of a container, as compiler/d3d/vkd3d.h has them.

  /// Fails rather than give a translation that vkd3d admits to be incomplete.
  absl::StatusOr<internal::FrontEndOutput> Translate(const std::string& container,
                                                     const Options& options);
  absl::StatusOr<v1::D3dShader> ScanResources(const std::string& container);
  absl::StatusOr<v1::D3dRootSignature> ReadRootSignature(const std::string& container);

 private:
  absl::Status Start();
  absl::StatusOr<internal::FrontEndResponse> Exchange(const internal::FrontEndRequest& request);
  absl::StatusOr<internal::FrontEndOutput> Call(internal::FrontEndRequest::Call call,
                                                const std::string& input, const Options& options);

  const ProcessLimits& limits_;
  std::optional<v1::FrontEnds> expected_;
  std::unique_ptr<ChildProcess> child_;
  v1::FrontEnds description_;
  // Where the child prints, and what it printed during the latest exchange.
  UniqueFd output_;
  std::string printed_;
};

}  // namespace shadercache
