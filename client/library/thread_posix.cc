#include "client/library/thread.h"

namespace shadercache::library {

Thread::Thread(std::function<void()> work) : thread_(std::move(work)) {}

void Thread::Finish() { thread_.join(); }

bool Thread::FinishOrAbandon() {
  Finish();
  return true;
}

void KeepCodeLoaded() {}

bool IsProcessEnding() { return false; }

}  // namespace shadercache::library
