#pragma once

#include <map>

#include "compiler/spirv/builder.h"
#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// The instrumented shader's access to the state: what all of the instrumenting steps share.
class Harness {
 public:
  /// The mark that says that a loop ran out of its budget. Those of blocks follow it.
  static constexpr uint32_t kSpentMark = 0;

  /// Declares the state's buffer in the builder's module.
  Harness(spirv::Builder& builder, const Plan& plan);

  spirv::Builder& builder() { return builder_; }
  const Plan& plan() const { return plan_; }
  spirv::Id cell_type() const { return cell_type_; }

  /// `cell` is the id of a cell's number.
  spirv::Id LoadCell(spirv::Emitter& code, spirv::Id cell);
  void StoreCell(spirv::Emitter& code, spirv::Id cell, spirv::Id value);

  /// Sets one of the invocation's own marks, if the boolean `condition` holds or is 0.
  void Mark(spirv::Emitter& code, uint32_t mark, spirv::Id condition = 0);
  /// Adds the invocation's marks to the state's. Write it after every `Mark` has been written.
  void PublishMarks(spirv::Emitter& code);

  /// The variable for `FragmentEnd::derivatives`.
  spirv::Id Derivatives();

  /// Keeps the invocation's number, and the control cell so that loops read no memory for it.
  void Prepare(spirv::Emitter& code, spirv::Id slot);
  spirv::Id Slot(spirv::Emitter& code) { return code.Value(spv::OpLoad, builder_.Uint(), {slot_}); }
  /// The parts of `Control`; the address in two halves.
  spirv::Id LoopBudget(spirv::Emitter& code) { return ControlWord(code, 0); }
  spirv::Id Variation(spirv::Emitter& code) { return ControlWord(code, 1); }
  spirv::Id HeapAddress(spirv::Emitter& code, uint32_t half) { return ControlWord(code, 2 + half); }

 private:
  spirv::Id CellPointer(spirv::Emitter& code, spirv::Id cell);
  spirv::Id ControlWord(spirv::Emitter& code, uint32_t word);

  spirv::Builder& builder_;
  const Plan& plan_;

  spirv::Id cell_type_;
  spirv::Builder::Buffer state_;
  spirv::Id control_ = 0;
  spirv::Id slot_ = 0;
  spirv::Id derivatives_ = 0;
  // Private variables of 32 marks each, by number.
  std::map<uint32_t, spirv::Id> mark_words_;
};

}  // namespace shadercache::verifier
