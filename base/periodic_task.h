#pragma once

#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "base/mutex.h"

namespace shadercache {

/// Runs a function again and again, on a thread of its own. Thread-safe.
class PeriodicTask {
 public:
  /// `run` returns how long to pause before its next call.
  void Start(std::function<std::chrono::milliseconds()> run) {
    thread_ = std::jthread([this, run = std::move(run)](const std::stop_token& stop) {
      while (!stop.stop_requested()) Pause(run(), stop);
    });
  }

  /// Cuts the present or next pause short.
  void Wake() {
    const MutexLock lock(mutex_);
    is_woken_ = true;
    woken_.notify_one();
  }

  /// Waits for the call in progress.
  void Stop() { thread_ = {}; }

 private:
  void Pause(std::chrono::milliseconds pause, const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    woken_.wait_for(mutex_, stop, pause, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return std::exchange(is_woken_, false);
    });
  }

  Mutex mutex_;
  CondVar woken_;
  bool is_woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace shadercache
