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
/// Integers and unrounded floats must be equal. Rounded floats may differ by `Tolerance`. Where the
/// reference wrote nothing, or a NaN, any value will do.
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
  /// Both with nothing fused. Where they then agree, the candidate has only done to the reference
  /// what any driver may do, however far the result jumps.
  void ExcuseFusing(const Comparison& unfused);
  /// The reference with other undefined values. What changes is itself undefined.
  void ExcuseUndefined(const State& poisoned);
  /// The candidate without NaNs, twice. Where it gave a NaN and both are right, as with
  /// mix(1, 1, NaN), the NaN was one that a compiler may ignore.
  void ExcuseNans(const State& finite, const State& other_finite);
  bool HasNan() const;
  /// The reference on nudged inputs. A value may be off by as much as that moves it.
  void ExcuseRounding(const State& nudged, Nudging nudging);
  /// The reference with other rounding. The same, but for small errors only: where rounding alone
  /// makes a result jump, as in floor(n / 41.0), it is safer to keep the reference's.
  void ExcuseJitter(const State& jittered);

 private:
  bool Agree(const Mismatch& place, const State& other) const;
  // How far `other` is from the reference. For fixed-point texels, as a share of their range.
  double Distance(const Mismatch& place, const State& other) const;

  State reference_;
  State candidate_;
  uint64_t evidence_ = 0;
  std::vector<Mismatch> mismatches_;
};

}  // namespace shadercache::verifier
