#pragma once

#include <cstdint>
#include <string>

namespace shadercache::testing {

/// A random structured program, for `Glsl` to compile and `Interpreter` to run.
struct Program {
  /// "comp" or "frag".
  std::string stage;
  std::string source;
};

/// The same seed gives the same program. Its loops all end. On some inputs it may read a variable
/// that has no value, or do something undefined.
Program Generate(uint64_t seed);

}  // namespace shadercache::testing
