#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/channel.h"
#include "compiler/front_end/front_ends.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// Does the daemon's jobs one at a time, keeping its toolchains and its device open between them.
class Worker {
 public:
  /// `channel` must outlive it.
  explicit Worker(Channel& channel) : channel_(channel) {}

  /// Returns when the daemon hangs up, or the device is lost.
  void Serve();

 private:
  absl::StatusOr<internal::WorkerMessage> Do(internal::Job& job);
  absl::StatusOr<internal::FrontEndOutput> DoCompileSource(const internal::CompileJob& job);
  absl::StatusOr<internal::Compiled> DoCompile(Toolchain& toolchain, internal::Job& job);
  absl::StatusOr<internal::DeviceDescription> DescribeDevice(Toolchain& toolchain,
                                                             const internal::Job& job);
  absl::StatusOr<Toolchain*> OpenToolchain(const std::string& name);
  // Null if the job is to have no device.
  absl::StatusOr<Verifier*> OpenVerifier(const internal::Job& job);

  Channel& channel_;
  ProcessLimits limits_;
  FrontEnds front_ends_{limits_};
  std::map<std::string, std::unique_ptr<Toolchain>> toolchains_;
  std::unique_ptr<Verifier> verifier_;
};

}  // namespace shadercache
