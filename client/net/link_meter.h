#pragma once

#include <cstddef>

#include "client/net/deadline.h"

namespace shadercache {

/// Tells whether a connection is slow enough for compressed answers to pay. A daemon writes each
/// message at once, so only the link makes a client wait in the middle of one.
class LinkMeter {
 public:
  /// A link to another machine counts as slow until it has shown otherwise.
  void Start(bool is_on_this_machine, Deadline now);
  /// For time spent waiting for the rest of a message.
  void CountWait(Deadline::duration waited) { waited_ += waited; }
  void CountBytes(size_t bytes, Deadline now);

  bool is_slow() const { return is_slow_; }

 private:
  bool is_slow_ = true;
  // Compressing ends the waiting, so only this makes a slow link stay slow.
  Deadline slow_until_;
  int slow_samples_ = 0;
  size_t bytes_ = 0;
  Deadline::duration waited_{};
};

}  // namespace shadercache
