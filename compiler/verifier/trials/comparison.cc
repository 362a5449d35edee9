#include "compiler/verifier/trials/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "compiler/verifier/trials/quads.h"

namespace shadercache::verifier {
namespace {

uint64_t ReadBits(const char* at, Scalar scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, at, SizeOf(scalar));
  return bits;
}

// Devices may flush anything smaller to zero.
double SmallestNormal(const Precision& precision, Scalar scalar) {
  if (scalar == Scalar::kHalf || precision.half) return 0x1p-14;
  return scalar == Scalar::kDouble && !precision.single ? std::numeric_limits<double>::min()
                                                        : std::numeric_limits<float>::min();
}

bool HoldsFloatBits(const Mismatch& place, const char* expected) {
  const bool is_word = place.field.scalar == Scalar::kInt32 || place.field.scalar == Scalar::kWord;
  // Small integers look like denormals, and must still match exactly.
  return is_word && place.region->precision.float_bits &&
         (Read<uint32_t>(expected) & 0x7f800000) != 0;
}

bool IsAboutQuad(const Mismatch& place) {
  return place.region->role == Role::kFinished &&
         place.field.offset == offsetof(FragmentEnd, split_quad);
}

bool IsFixedPoint(Scalar scalar) { return scalar == Scalar::kNorm8 || scalar == Scalar::kNorm16; }

// Whether the value stands for a real number, so that "near" means something.
bool IsReal(const Mismatch& place, const State& reference) {
  return IsFloat(place.field.scalar) || IsFixedPoint(place.field.scalar) ||
         HoldsFloatBits(place, &reference[place.offset]);
}

double ValueAt(const Mismatch& place, const State& results) {
  const Scalar scalar = place.field.scalar;
  const char* const at = &results[place.offset];
  return IsFixedPoint(scalar)
             ? std::ldexp(ReadBits(at, scalar), -8 * static_cast<int>(SizeOf(scalar)))
             : ReadFloat(at, scalar);
}

bool MeansAnything(const Mismatch& place, const char* expected) {
  // Where the reference's derivatives may be undefined, so may the candidate's.
  if (IsAboutQuad(place)) return *expected == 0;
  // A record's first word says that the call was made, so one call too many counts.
  const bool marks_call = place.region->role == Role::kRecord && place.field.offset == 0;
  if (place.region->starts_unwritten() && !marks_call && Read<uint32_t>(expected) == kUnwritten)
    return false;
  return !IsFloat(place.field.scalar) || !std::isnan(ReadFloat(expected, place.field.scalar));
}

std::string Show(const Mismatch& place, const char* at) {
  const Scalar scalar = place.field.scalar;
  if (IsAboutQuad(place)) {
    return *at == 0 ? "takes every derivative with the whole quad"
                    : "takes one that part of the quad skips, which leaves it undefined";
  }
  if (place.region->role == Role::kFinished) return *at != 0 ? "keeps it" : "discards it";
  if (place.region->starts_unwritten() && Read<uint32_t>(at) == kUnwritten) return "writes nothing";
  return "gives " + ValueText(at, scalar);
}

std::string Locate(const Mismatch& place) {
  const Region& region = *place.region;
  const uint32_t element = place.element;
  const uint32_t component = place.field.offset % kCellBytes / 4;
  if (region.role == Role::kRecord) {
    const uint32_t cell = place.field.offset / kCellBytes;
    return absl::StrCat(
        region.name, ", call ", element % region.row, " (modulo ", region.row, ") of invocation ",
        element / region.row, ", ",
        cell == 0 ? "its place among the calls"
                  : absl::StrCat("value ", cell - 1, " of its arguments and variables, component ",
                                 component));
  }
  const std::string pixel =
      region.row == 0 ? ""
                      : absl::StrCat("(", element % region.row, ", ", element / region.row, ")");
  if (region.role == Role::kStorage) {
    if (region.row != 0) return absl::StrCat(region.name, ", texel ", pixel);
    return absl::StrCat(region.name, region.count > 1 ? absl::StrCat(", element ", element) : "",
                        ", byte ", place.field.offset);
  }
  std::string where = region.row != 0 ? "pixel " + pixel : absl::StrCat("invocation ", element);
  if (region.role == Role::kFinished) return where;
  const std::string part =
      region.stride > kCellBytes ? absl::StrCat(", part ", place.field.offset / kCellBytes) : "";
  return absl::StrCat(region.name, part, ", component ", component, ", at ", where);
}

}  // namespace

std::string ValueText(const char* at, Scalar scalar) {
  if (!IsFloat(scalar)) return absl::StrCat(ReadBits(at, scalar));
  return absl::StrFormat("%.*g", scalar == Scalar::kDouble ? 17 : 9, ReadFloat(at, scalar));
}

double Comparison::Tolerance(const Precision& precision, Scalar scalar) {
  if (precision.half || scalar == Scalar::kHalf) return 0x1p-8;
  return precision.single || scalar != Scalar::kDouble ? 0x1p-16 : 0x1p-36;
}

Comparison::Comparison(const Plan& plan, const State& initial, State reference, State candidate)
    : plan_(&plan), reference_(std::move(reference)), candidate_(std::move(candidate)) {
  const char* const before = initial.data() + plan.results_offset;
  for (const Region& region : plan.regions) {
    if (!region.compared()) continue;
    const uint32_t start = region.offset - plan.results_offset;
    uint64_t written = 0;
    for (uint32_t element = 0; element < region.count; ++element) {
      const uint32_t at = start + element * region.stride;
      const bool same = std::memcmp(&reference_[at], &candidate_[at], region.stride) == 0;
      if (same && std::memcmp(&reference_[at], before + at, region.stride) == 0) continue;
      for (const Field& field : region.fields) {
        const Mismatch place{&region, field, element, at + field.offset};
        const char* const expected = &reference_[place.offset];
        if (!MeansAnything(place, expected)) continue;
        if (!same && !Agree(place, candidate_)) {
          mismatches_.push_back(place);
        } else if (std::memcmp(expected, before + place.offset, SizeOf(field.scalar)) != 0) {
          ++written;
        }
      }
    }
    // That fragments survive shows something only where others do not.
    if (region.role != Role::kFinished || written < region.count) evidence_ += written;
  }
  ExcuseSplitQuads();
  // A wrong discard explains the outputs that go missing with it, so it is named first.
  std::ranges::stable_partition(
      mismatches_, [](const Mismatch& place) { return place.region->role == Role::kFinished; });
}

// What a pixel computes from an undefined derivative is undefined too.
void Comparison::ExcuseSplitQuads() {
  std::erase_if(mismatches_, [&](const Mismatch& place) {
    if (plan_->finished.size == 0 ||
        (place.region->role != Role::kOutput && place.region->role != Role::kFinished))
      return false;
    return IsInSplitQuad(*plan_, reference_, place.element) &&
           IsInSplitQuad(*plan_, candidate_, place.element);
  });
}

bool Comparison::ZerosAgree(const Mismatch& place) const {
  return place.region->precision.loses_zero_sign ||
         std::ranges::count(plan_->signed_zero_sizes, SizeOf(place.field.scalar)) == 0;
}

bool Comparison::Agree(const Mismatch& place, const State& other) const {
  const char* const expected = &reference_[place.offset];
  const char* const actual = &other[place.offset];
  const Scalar scalar = place.field.scalar;
  const uint64_t expected_bits = ReadBits(expected, scalar);
  const uint64_t actual_bits = ReadBits(actual, scalar);
  if (expected_bits == actual_bits) return true;
  const Precision& precision = place.region->precision;
  if (IsFixedPoint(scalar)) {
    return precision.rounded &&
           std::max(expected_bits, actual_bits) - std::min(expected_bits, actual_bits) == 1;
  }
  const bool may_be_float = IsFloat(scalar) || (precision.float_bits && SizeOf(scalar) == 4);
  if (!may_be_float) return false;
  const double a = ReadFloat(expected, scalar);
  const double b = ReadFloat(actual, scalar);
  if (a == 0 && b == 0) return ZerosAgree(place);
  if (!IsFloat(scalar) && !HoldsFloatBits(place, expected)) return false;
  if (std::isnan(a)) return std::isnan(b);
  const double tolerance = precision.rounded ? Tolerance(precision, scalar) : 0;
  return std::isfinite(a) && std::isfinite(b) &&
         std::abs(a - b) <=
             tolerance * std::max(std::abs(a), std::abs(b)) + SmallestNormal(precision, scalar);
}

std::string Comparison::Describe(const Mismatch& mismatch) const {
  return absl::StrCat(Locate(mismatch), ": the reference ",
                      Show(mismatch, &reference_[mismatch.offset]), " and the candidate ",
                      Show(mismatch, &candidate_[mismatch.offset]));
}

std::string Comparison::Describe() const {
  const size_t count = mismatches_.size();
  return Describe(mismatches_.front()) +
         (count == 1 ? "" : absl::StrCat(" (", count, " values differ)"));
}

bool Comparison::ExcuseRaces(const State& reference_again) {
  if (reference_again == reference_) return true;
  // A racing counter decides where other results land, so no memory that is shared can be trusted.
  std::erase_if(mismatches_, [&](const Mismatch& place) {
    return place.region->role == Role::kStorage || !Agree(place, reference_again);
  });
  return false;
}

void Comparison::ExcuseFlukes(const State& candidate_again) {
  std::erase_if(mismatches_, [&](const Mismatch& place) { return Agree(place, candidate_again); });
}

void Comparison::ExcuseUndefined(const State& poisoned) {
  std::erase_if(mismatches_, [&](const Mismatch& place) { return !Agree(place, poisoned); });
}

double Comparison::Distance(const Mismatch& place, const State& other) const {
  const double value = ValueAt(place, other);
  return value == ValueAt(place, reference_) ? 0 : std::abs(value - ValueAt(place, reference_));
}

void Comparison::ExcuseRounding(const State& jittered) {
  std::erase_if(mismatches_, [&](const Mismatch& place) {
    const bool is_rounded = IsReal(place, reference_) && place.region->precision.rounded;
    // An exact value is owed exactly, unless a comparison on the way to it went the other way.
    if (!is_rounded && Agree(place, jittered)) return false;
    if (is_rounded) {
      const double error = Distance(place, candidate_);
      const double noise = Distance(place, jittered);
      // No distance separates zeros of two signs.
      if (error == 0 ? Agree(place, jittered) : std::isfinite(noise) && !(error <= 4 * noise))
        return false;
      // About one step of an 8-bit colour.
      if (error <= 0x1p-8 * std::max(std::abs(ValueAt(place, reference_)), 1.0)) return true;
    }
    jumped_ = true;
    return true;
  });
}

}  // namespace shadercache::verifier
