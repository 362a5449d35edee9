#pragma once

#include <string>
#include <vector>

#include "compiler/verifier/plan/plan.h"
#include "compiler/verifier/trials/state.h"

namespace shadercache::verifier {

/// A value as people read it.
std::string ValueText(const char* at, Scalar scalar);

/// One value on which the two modules disagree.
struct Mismatch {
  const Region* region;
  Field field;
  uint32_t element;
  /// In the results.
  uint32_t offset;
};

/// Compares the results of one trial. It reads host memory alone, and is testable with no device.
///
/// Integers and unrounded floats must be equal. Rounded floats may differ by `Tolerance`. Zeros
/// have a sign only where Vulkan preserves it. Where the reference wrote nothing, or a NaN, any
/// value will do.
class Comparison {
 public:
  /// Relative, and far below what a wrong operation does.
  static double Tolerance(const Precision& precision, Scalar scalar);

  /// `plan` must outlive it. `initial` is the whole state, the others only the results.
  Comparison(const Plan& plan, const State& initial, State reference, State candidate);

  /// Values that the reference wrote, and the candidate matched.
  uint64_t evidence() const { return evidence_; }
  const std::vector<Mismatch>& mismatches() const { return mismatches_; }
  /// Says where the first mismatch is, with both values.
  std::string Describe() const;
  std::string Describe(const Mismatch& mismatch) const;
  const State& reference() const { return reference_; }
  const State& candidate() const { return candidate_; }

  // Each of these drops the mismatches that one more run explains.

  /// The reference again. A region that it cannot reproduce is no evidence. Returns whether it
  /// reproduced everything.
  bool ExcuseRaces(const State& reference_again);
  /// The candidate again. A value that it gets right this time was lost to a race.
  void ExcuseFlukes(const State& candidate_again);
  /// The reference with other undefined values. What changes is itself undefined.
  void ExcuseUndefined(const State& poisoned);
  /// The reference with other rounding. A value may be off by a few times what that moves it.
  void ExcuseRounding(const State& jittered);
  /// Whether that excused more than a small error, as in floor(n / 41.0). Then the two modules
  /// neither agree nor differ.
  bool jumped() const { return jumped_; }

 private:
  bool Agree(const Mismatch& place, const State& other) const;
  // How far `other` is from the reference. For fixed-point texels, as a share of their range.
  double Distance(const Mismatch& place, const State& other) const;

  bool ZerosAgree(const Mismatch& place) const;
  void ExcuseSplitQuads();

  const Plan* plan_;
  State reference_;
  State candidate_;
  uint64_t evidence_ = 0;
  bool jumped_ = false;
  std::vector<Mismatch> mismatches_;
};

}  // namespace shadercache::verifier
