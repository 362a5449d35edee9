#pragma once

#include <atomic>

#include "base/mutex.h"
#include "server/workers/toolset.h"
#include "server/workers/worker.h"

namespace shadercache::testing {

/// Stands in for the workers of a daemon. A shader is any text, and words in it say what becomes of
/// it:
///
///   invalid         It is refused.
///   too-new         Only the toolchain "newer" takes it.
///   miscompiled     The optimiser's result cannot be proved, and a device finds a counterexample.
///   unprovable      The same, but no device finds one.
///   over-budget     The prover gives up.
///   crashes-driver  It is proved, and fails its smoke test.
///   fails-audit     It is proved, and differs when it runs beside its reference.
///   slow            It runs out of time, unless it gets more than the usual.
///   large           Its modules do not fit inside an answer.
///   unchanged       The optimiser leaves it as it is.
///
/// Source is `SourceOf` such a text. Thread-safe.
class FakeCompiler {
 public:
  /// Two toolchains, "linked" and "newer". `device` is empty for none.
  static Toolset Tools(const std::string& device, const std::string& version = "1");

  std::unique_ptr<Worker> MakeWorker();

  /// Has jobs wait as they start, until `Resume` or an interruption.
  void Pause() { is_paused_ = true; }
  void Resume() { is_paused_ = false; }
  /// Returns once that many are waiting.
  void AwaitPaused(int count = 1) const;

  std::atomic<int> optimised = 0;
  /// Of stored entries, without optimising.
  std::atomic<int> proved_later = 0;
  std::atomic<int> front_end_runs = 0;
  std::atomic<int> smoke_tests = 0;
  /// While it is above 0, each job counts it down and fails as a killed worker does.
  std::atomic<int> deaths_to_come = 0;
  std::atomic<bool> device_is_lost = false;

  /// The inputs that were optimised, in order.
  std::vector<std::string> inputs() const;

 private:
  class FakeWorker;

  absl::StatusOr<internal::WorkerMessage> Run(const internal::Job& job,
                                              const std::atomic<bool>& interrupted);
  absl::StatusOr<internal::Compiled> Compile(const internal::Job& job);
  absl::StatusOr<internal::Compiled> Check(const internal::Job& job);

  std::atomic<bool> is_paused_ = false;
  std::atomic<int> paused_ = 0;
  mutable Mutex mutex_;
  std::vector<std::string> inputs_ ABSL_GUARDED_BY(mutex_);
};

// The modules that it makes of a shader.
std::string Reference(const std::string& shader);
std::string Optimised(const std::string& shader);
/// What is left when the pass that spoils a proof is left out.
std::string Salvaged(const std::string& shader);

/// A source that becomes `shader`, whatever the comment.
std::string SourceOf(const std::string& shader, const std::string& comment = "");

}  // namespace shadercache::testing
