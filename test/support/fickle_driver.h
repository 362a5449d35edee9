#pragma once

#include <cstdint>
#include <string>

// What the tests and the stand-in for the Vulkan loader, fickle_loader.cc, agree on.

namespace shadercache::testing {

/// The driver crashes on a module that holds this word.
inline constexpr uint32_t kCrashWord = 0x5A5A'A5A5;
/// It hangs on one that holds this, for as long as the file that HANG_WHILE names is there.
inline constexpr uint32_t kHangWord = 0x6B6B'B6B6;
/// It compiles this word as another.
inline constexpr uint32_t kMiscompiledWord = 0x3C3C'C3C3;

/// Statements for `Kernel` that hold `word` only once they are optimised.
inline std::string StatementsThatFoldTo(uint32_t word) {
  return "uint high = " + std::to_string(word & 0xFFFF'0000) + "u; dst[id] = src[id] ^ (high | " +
         std::to_string(word & 0xFFFF) + "u);";
}

/// A compute shader with those statements, as GLSL.
inline std::string SourceThatFoldsTo(uint32_t word) {
  return R"(#version 450
    layout(binding = 0) buffer Src { uint src[]; };
    layout(binding = 1) buffer Dst { uint dst[]; };
    void main() { uint id = gl_GlobalInvocationID.x;)" +
         StatementsThatFoldTo(word) + "}";
}

}  // namespace shadercache::testing
