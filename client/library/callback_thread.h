#pragma once

#include <deque>
#include <optional>

#include "base/mutex.h"
#include "client/library/result.h"
#include "client/library/thread.h"
#include "client/net/deadline.h"

namespace shadercache::library {

/// Calls an engine back, one call at a time, on a thread of its own. A slow
/// callback so delays other callbacks, and no fetch. Thread-safe.
class CallbackThread {
 public:
  struct Callback {
    shc_callback function;
    void* user;
    const void* group;
    Result result;
  };

  ~CallbackThread() { Close(); }

  /// Starts the thread unless it runs. It must come before the first `Post`.
  void Start();
  void Post(Callback callback);
  /// Returns once none of the group's callbacks is left.
  void AwaitGroup(const void* group);
  /// Returns whether none at all is left by `deadline`.
  bool AwaitAll(Deadline deadline);
  /// Makes the remaining calls. None may be posted after it has returned.
  void Close();

 private:
  void Run();

  Mutex mutex_;
  CondVar changed_;
  // The first stays while it runs.
  std::deque<Callback> queue_ ABSL_GUARDED_BY(mutex_);
  bool is_closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Thread> thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache::library
