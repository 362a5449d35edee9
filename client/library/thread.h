#pragma once

// Threads that may be ended from a static object's destructor. On Windows that runs under the
// loader lock, without which no thread can start or exit.

#include <functional>
#include <memory>
#include <thread>

namespace shadercache::library {

class Thread {
 public:
  explicit Thread(std::function<void()> work);

  /// Returns once the work is done, which on Windows is just before the thread exits. If the thread
  /// cannot start, the caller does the work. It must be called once.
  void Finish();
  /// In its place, for work that is soon done unless a system call of it is waiting for the loader
  /// lock. Returns false if it gave up, and then all that the work uses must be left alive.
  bool FinishOrAbandon();

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;
};

/// A thread may outlive its client, so on Windows a plug-in that links the static library must
/// stay.
void KeepCodeLoaded();

/// Whether Windows has killed all other threads, whatever locks they held, and is now running the
/// destructors of DLLs.
bool IsProcessEnding();

}  // namespace shadercache::library
