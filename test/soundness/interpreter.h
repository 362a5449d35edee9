#pragma once

#include <array>
#include <memory>
#include <vector>

#include "compiler/spirv/module.h"

namespace shadercache::testing {

inline constexpr uint32_t kBuffers = 4;
inline constexpr uint32_t kBufferWords = 16;

/// All that a generated program's one invocation can depend on.
struct Input {
  /// The buffers, by binding.
  std::array<uint32_t, size_t{kBuffers} * kBufferWords> words{};
  /// By SpecId. Empty for the defaults.
  std::vector<uint32_t> specialization;
  /// Binding 2 is the memory of binding 1.
  bool aliased = false;
  /// Other invocations change workgroup memory at each barrier, and a volatile word at each read.
  bool contended = false;
  /// What undefined values are made from.
  uint32_t junk = 0;
};

struct Word {
  uint32_t bits = 0;
  /// The bits that Vulkan leaves open, or that were computed from such bits.
  uint32_t undefined = 0;
};

struct Run {
  enum Ending { kReturned, kDiscarded, kUndefinedBehaviour, kOutOfSteps };
  Ending ending = kReturned;
  /// An undefined value chose a branch or an address, or was a divisor.
  bool arbitrary = false;
  /// It met a NaN, an infinity, a denormal or -0, on which devices may differ from IEEE 754.
  bool met_special_float = false;
  uint64_t steps = 0;
  /// The buffers at the end, then any outputs, then a record of each atomic operation, volatile
  /// access and barrier.
  std::vector<Word> observed;

  /// Whether Vulkan promises what it shows.
  bool binding() const { return ending <= kDiscarded && !arbitrary; }
};

/// Runs the SPIR-V of generated programs, and what optimisers and mutations make of it. Of the
/// product it uses only the parsed words, so that it shares no mistake with the prover.
class Interpreter {
 public:
  /// `module` must be valid, and outlive it.
  explicit Interpreter(const spirv::Module& module);
  ~Interpreter();

  /// Throws on an instruction that it does not know.
  Run Execute(const Input& input, uint64_t max_steps);

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace shadercache::testing
