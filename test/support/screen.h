#pragma once

#include <string>

#include "test/support/programs.h"

struct xcb_connection_t;

namespace shadercache::testing {

/// An Xvfb whose screen keeps the last picture of a window that has closed.
class Screen {
 public:
  Screen();
  ~Screen();

  /// For DISPLAY.
  const std::string& name() const { return name_; }
  /// Four bytes each.
  std::string Pixels() const;

 private:
  Process server_;
  std::string name_;
  xcb_connection_t* connection_ = nullptr;
};

}  // namespace shadercache::testing
