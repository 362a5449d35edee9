#include "client/library/thread.h"

#include <atomic>

#include "base/win32.h"

namespace shadercache::library {
namespace {

// A thread that has not started by then is taken to be waiting for the loader lock.
constexpr DWORD kMillisecondsToStart = 500;
constexpr DWORD kMillisecondsToFinish = 1500;

// It is looked up at load, so that no caller needs the loader's help later.
// The first cast is to the one type that compilers do not warn of.
const auto kIsShutdownInProgress = reinterpret_cast<BOOLEAN(NTAPI*)()>(reinterpret_cast<void (*)()>(
    GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress")));

}  // namespace

struct Thread::State {
  void RunOnce() {
    if (is_taken.exchange(true)) return;
    work();
    SetEvent(finished.get());
  }

  bool Await(DWORD milliseconds) {
    WaitForSingleObject(finished.get(), kMillisecondsToStart);
    RunOnce();
    return WaitForSingleObject(finished.get(), milliseconds) == WAIT_OBJECT_0;
  }

  std::function<void()> work;
  std::atomic<bool> is_taken = false;
  UniqueHandle finished{CreateEventW(nullptr, /*bManualReset=*/TRUE, FALSE, nullptr)};
};

Thread::Thread(std::function<void()> work) : state_(std::make_shared<State>()) {
  state_->work = std::move(work);
  thread_ = std::thread([state = state_] { state->RunOnce(); });
}

void Thread::Finish() {
  state_->Await(INFINITE);
  thread_.detach();
}

bool Thread::FinishOrAbandon() {
  thread_.detach();
  return state_->Await(kMillisecondsToFinish);
}

void KeepCodeLoaded() { PinThisModule(); }

bool IsProcessEnding() { return kIsShutdownInProgress != nullptr && kIsShutdownInProgress() != 0; }

}  // namespace shadercache::library
