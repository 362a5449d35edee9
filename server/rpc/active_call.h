#pragma once

#include <atomic>

namespace shadercache {

/// Counts a call as in progress for as long as it lives, so that a daemon that drains knows when
/// only idle connections are left.
class ActiveCall {
 public:
  ActiveCall() { ++count_; }
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  ~ActiveCall() { --count_; }

  static bool IsAny() { return count_ > 0; }

 private:
  inline static std::atomic<int> count_ = 0;
};

}  // namespace shadercache
