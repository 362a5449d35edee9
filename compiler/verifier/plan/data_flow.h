#pragma once

#include <vector>

#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// What a shader does with a variable.
struct Usage {
  /// Of what is written to it.
  Precision precision;
  /// An image or sampler in a depth comparison.
  bool compared = false;
  /// A sampler that meets an integer image, which cannot be filtered.
  bool unfiltered = false;
  /// An image in an atomic operation.
  bool atomic = false;
};

/// Whether an instruction only adds, subtracts or multiplies, which Vulkan has correctly rounded.
bool IsCorrectlyRounded(spv::Op op);
/// Whether it is that, and the driver may not fuse or reorder it either.
bool IsExact(const spirv::Index& index, const spirv::Instruction& instruction);

/// Follows values and handles through a module, without regard to the order of instructions.
class DataFlow {
 public:
  explicit DataFlow(const spirv::Index& index);

  const Usage& Of(spirv::Id variable) const { return usage_[Root(variable)]; }
  /// For all memory behind device addresses.
  const Usage& OfHeap() const { return Of(kHeap); }

 private:
  static constexpr spirv::Id kHeap = 0;

  spirv::Id Root(spirv::Id id) const;
  void Join(spirv::Id a, spirv::Id b);
  // Returns the buffers that are declared more than once, and so seen as several types.
  std::vector<spirv::Id> JoinSharedBuffers();
  void JoinAliases(const spirv::Instruction& instruction);
  void NoteImageUse(const spirv::Instruction& instruction);
  void Propagate(const spirv::Function& function, const spirv::Instruction& instruction);
  void Flow(Precision from, spirv::Id to);
  bool IsHandle(spirv::Id value) const;

  const spirv::Index& index_;
  // Pointers and handles that may name the same thing form a set, which has one usage.
  std::vector<spirv::Id> parent_;
  std::vector<Usage> usage_;
  bool changed_ = false;
};

}  // namespace shadercache::verifier
