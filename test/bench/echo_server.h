#pragma once

#include <span>

#include "echo.grpc.pb.h"
#include "test/bench/served_corpus.h"

namespace shadercache::testing {

/// A bare gRPC server in a process of its own, on loopback, that answers a number with that
/// shader's bytes. Like the daemon it polls completion queues, and holds its responses ready.
class Echo {
 public:
  /// The program must call `Serve` when it is started with --echo and a folder.
  explicit Echo(std::span<const Served> shaders);
  [[noreturn]] static void Serve(const fs::path& folder);

  /// Returns how many bytes came.
  size_t Get(size_t number) const;

 private:
  TempDir folder_;
  std::unique_ptr<Process> server_;
  std::unique_ptr<bench::Echo::Stub> stub_;
};

}  // namespace shadercache::testing
