#pragma once

#include <functional>
#include <memory>

#include "shadercache/v1/farm.pb.h"

namespace shadercache {

/// Lets other daemons compile a job's shaders. A result comes through the remote cache, never
/// through here, so a shader that is lost on the way just comes back, and the job's daemon compiles
/// it. Thread-safe.
///
/// This class is also the queue of a daemon that shares no work: it is never open.
class WorkQueue {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// From any thread. `is_set_aside` if daemons kept dying while they had the shader.
    virtual void OnReturned(bool is_set_aside) = 0;
  };

  virtual ~WorkQueue() = default;

  virtual bool is_open() const { return false; }
  /// The shader comes back once, if `listener` lives so long. Otherwise it is taken out of the
  /// queue.
  virtual void Post(const v1::JobSpec& /*spec*/, const v1::Item& /*item*/,
                    const std::shared_ptr<Listener>& listener) {
    listener->OnReturned(/*is_set_aside=*/false);
  }
  virtual void Stop() {}
};

}  // namespace shadercache
