#include "compiler/verifier/trials/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/verifier/trials/random.h"

namespace shadercache::verifier {
namespace {

enum class Ints {
  kMostlyZero,
  kTiny,
  kSmall,
  kIndices,
  kWords,
  kBoundaries,
  kConstants,
  kFloatBits,
  kAny
};
enum class Floats { kUnit, kSigned, kPositive, kSmall, kMagnitudes, kConstants, kAny };

struct Theme {
  Ints ints;
  Floats floats;
  // Uniforms stay small, as loop counts and sizes must if anything is to run.
  bool tame_uniforms = false;
  // Unless it is 0, stage inputs are ramps that change by at most this much across the picture.
  float slope = 0;
  // Words mostly take the values that they are compared with.
  bool hinted = false;
};

// As coordinates, the first runs through a texture's levels and the second magnifies it.
constexpr float kSteep = 4;
constexpr float kGentle = 0.125F;

constexpr Theme kThemes[kThemedTrials] = {
    {Ints::kSmall, Floats::kUnit, true, kSteep},
    {Ints::kTiny, Floats::kSigned, true},
    {Ints::kWords, Floats::kMagnitudes, true},
    {Ints::kBoundaries, Floats::kSigned, true, kSteep},
    {Ints::kConstants, Floats::kConstants, false, 0, true},
    {Ints::kIndices, Floats::kPositive, false, kSteep},
    {Ints::kAny, Floats::kAny, true, 0, true},
    {Ints::kFloatBits, Floats::kUnit, true},
    {Ints::kSmall, Floats::kSigned, false, kSteep, true},
    {Ints::kBoundaries, Floats::kMagnitudes},
    {Ints::kMostlyZero, Floats::kPositive},
    {Ints::kAny, Floats::kAny},
    {Ints::kTiny, Floats::kUnit, true, kGentle, true},
    {Ints::kTiny, Floats::kSmall},
};

constexpr uint32_t kBoundaries[] = {
    0,      1,      2,      31,         32,         0x7f,       0x80,       0xff,       0x100,
    0x7fff, 0x8000, 0xffff, 0x7fffffff, 0x80000000, 0x80000000, 0x80000001, 0xfffffffe, 0xffffffff};
constexpr float kRoundFloats[] = {0, 1, -1, 0.5F, 2};

class Filler {
 public:
  Filler(const Plan& plan, Random& random, uint64_t heap_address)
      : plan_(plan), random_(random), heap_address_(heap_address) {}

  Theme RandomTheme() {
    return {static_cast<Ints>(random_.Below(static_cast<uint32_t>(Ints::kAny) + 1)),
            static_cast<Floats>(random_.Below(static_cast<uint32_t>(Floats::kAny) + 1)),
            random_.Below(3) == 0, random_.Pick(std::array{0.F, 0.F, 0.F, kSteep, kSteep, kGentle}),
            random_.Below(3) != 0};
  }

  void Fill(const Region& region, Theme theme, char* start) {
    if (region.role == Role::kUniform && theme.tame_uniforms) {
      if (theme.ints > Ints::kTiny) theme.ints = Ints::kSmall;
      if (theme.floats != Floats::kSigned) theme.floats = Floats::kUnit;
    }
    const bool ramps =
        region.role == Role::kInput && theme.slope != 0 && plan_.host == Host::kFragment;
    for (const Field& field : region.fields) {
      char* at = start + field.offset;
      if (ramps && IsFloat(field.scalar)) {
        FillRamp(region, field.scalar, theme, at);
        continue;
      }
      for (uint32_t i = 0; i < region.count; ++i, at += region.stride) Put(field, theme, at);
    }
  }

 private:
  // One of `constants`, or 1 off. Two draws in one sum would come in the compiler's own order.
  template <typename T>
  T Near(const std::vector<T>& constants) {
    const T constant = random_.Pick(constants);
    return constant + random_.Pick(std::array{0, 0, 1, -1});
  }

  uint32_t Int(Ints kind) {
    switch (kind) {
      case Ints::kMostlyZero:
        return random_.Below(4) == 0 ? 1 : 0;
      case Ints::kTiny:
        return random_.Below(4);
      case Ints::kSmall:
        return random_.Below(16);
      case Ints::kIndices:
        return random_.Below(kInvocations);
      case Ints::kWords:
        return random_.Bits();
      case Ints::kBoundaries:
        return random_.Pick(kBoundaries);
      case Ints::kConstants:
        if (plan_.int_constants.empty()) return Int(Ints::kSmall);
        return Near(plan_.int_constants);
      case Ints::kFloatBits:
        return std::bit_cast<uint32_t>(Float(Floats::kSigned));
      default:
        return Int(static_cast<Ints>(random_.Below(static_cast<uint32_t>(Ints::kAny))));
    }
  }

  float Float(Floats kind) {
    switch (kind) {
      case Floats::kUnit:
        return random_.Unit();
      case Floats::kSigned:
        return random_.Signed();
      case Floats::kPositive:
        return 32 * random_.Unit();
      case Floats::kSmall:
        return random_.Unit() / 8;
      case Floats::kMagnitudes: {
        const float fraction = random_.Signed();
        return fraction * static_cast<float>(1U << random_.Below(16)) / 128;
      }
      case Floats::kConstants:
        if (plan_.float_constants.empty() || random_.Below(4) == 0)
          return random_.Pick(kRoundFloats);
        return Near(plan_.float_constants);
      default:
        return Float(static_cast<Floats>(random_.Below(static_cast<uint32_t>(Floats::kAny))));
    }
  }

  // Near the identity in the calmer trials, so that transformed points stay in view.
  float MatrixElement(MatrixPlace place, Floats kind) {
    if (kind != Floats::kUnit) return Float(kind);
    return (place == MatrixPlace::kDiagonal ? 1.F : 0.F) + random_.Signed() / 4;
  }

  double Real(const Field& field, Floats kind) {
    if (field.in_matrix != MatrixPlace::kNone) return MatrixElement(field.in_matrix, kind);
    if (kind == Floats::kConstants) {
      const bool signed_zeros =
          std::ranges::count(plan_.signed_zero_sizes, SizeOf(field.scalar)) > 0;
      return signed_zeros && random_.Below(4) == 0 ? -0.0 : Float(kind);
    }
    const double value = Float(kind);
    // With bits that a float lacks, so that a detour through one shows.
    return field.scalar == Scalar::kDouble ? value * (1 + 0x1p-24 * random_.Unit()) : value;
  }

  void FillRamp(const Region& region, Scalar scalar, const Theme& theme, char* at) {
    const float base = Float(theme.floats);
    const float scale = theme.slope / (kSide << random_.Below(3));
    const float across = random_.Signed() * scale;
    const float down = random_.Signed() * scale;
    for (uint32_t i = 0; i < region.count; ++i, at += region.stride) {
      const int x = static_cast<int>(i % kSide) - int{kSide / 2};
      const int y = static_cast<int>(i / kSide) - int{kSide / 2};
      WriteFloat(at, scalar, base + across * x + down * y);
    }
  }

  void Put(const Field& field, const Theme& theme, char* at) {
    if (field.hints != 0 && theme.hinted && random_.Below(8) != 0) {
      const uint32_t hint = random_.Pick(plan_.hints[field.hints - 1]);
      const int step = random_.Pick(std::array{0, 0, 0, 0, 0, 0, 1, -1});
      return IsFloat(field.scalar) ? Write(at, std::bit_cast<float>(hint) + step / 4.F)
                                   : Write(at, hint + step);
    }
    switch (field.scalar) {
      case Scalar::kFloat:
      case Scalar::kHalf:
      case Scalar::kDouble:
        return WriteFloat(at, field.scalar, Real(field, theme.floats));
      case Scalar::kDepth:
        return Write(at, random_.Unit());
      case Scalar::kBool:
        return Write(at, random_.Below(2));
      case Scalar::kNorm8:
        return Write<uint8_t>(at, random_.Bits());
      case Scalar::kNorm16:
        return Write<uint16_t>(at, random_.Bits());
      case Scalar::kAddress:
        return Write(at, heap_address_ + 16 * random_.Below(kHeapWindowBytes / 16));
      case Scalar::kInt8:
        return Write<uint8_t>(at, Int(theme.ints));
      case Scalar::kInt16:
        return Write<uint16_t>(at, Int(theme.ints));
      case Scalar::kInt64: {
        const bool wide = theme.ints == Ints::kWords || theme.ints == Ints::kBoundaries;
        const uint64_t high = wide ? Int(theme.ints) : 0;
        return Write(at, high << 32 | Int(theme.ints));
      }
      case Scalar::kWord:
        if (theme.floats == Floats::kSigned) return Write(at, Float(theme.floats));
        [[fallthrough]];
      case Scalar::kInt32:
        return Write(at, Int(theme.ints));
    }
  }

  const Plan& plan_;
  Random& random_;
  const uint64_t heap_address_;
};

// Those of 32 bits, among the inputs.
template <typename Visit>
void ForEachInteger(const Plan& plan, State& state, Visit visit) {
  for (const Region& region : plan.regions) {
    if (!region.filled()) continue;
    for (const Field& field : region.fields) {
      for (uint32_t i = 0; field.scalar == Scalar::kInt32 && i < region.count; ++i) {
        visit(field, &state[region.offset + i * region.stride + field.offset]);
      }
    }
  }
}

}  // namespace

State MakeState(const Plan& plan, uint64_t seed, uint32_t number, uint64_t heap_address) {
  State state(plan.state_bytes, '\0');

  Random random(Random(seed + number).Bits());
  Filler filler(plan, random, heap_address);
  for (const Region& region : plan.regions) {
    char* const start = state.data() + region.offset;
    if (region.starts_unwritten()) {
      for (uint32_t at = 0; at < region.stride * region.count; at += 4)
        Write(start + at, kUnwritten);
    } else if (region.filled()) {
      filler.Fill(region, number < kThemedTrials ? kThemes[number] : filler.RandomTheme(), start);
    }
  }
  return state;
}

State WithTameSteering(const Plan& plan, State state, uint64_t seed) {
  Random random(seed);
  ForEachInteger(plan, state, [&](const Field& field, char* at) {
    if (field.steers) Write(at, random.Below(16));
  });
  return state;
}

State WithLongLoops(const Plan& plan, State state, uint64_t seed, uint32_t bound) {
  Random random(seed);
  ForEachInteger(plan, state, [&](const Field&, char* at) {
    Write(at, bound / 2 + random.Below(bound / 2 - 1));
  });
  return state;
}

State WithUniformsOf(const Plan& plan, const State& source, State data) {
  for (const Region& region : plan.regions) {
    if (region.role == Role::kUniform)
      source.copy(&data[region.offset], region.stride * region.count, region.offset);
  }
  return data;
}

std::array<uint32_t, 2> ChooseOrigin(const Plan& plan, uint64_t seed, uint32_t number) {
  // Images and buffers are small, so most trials stay where they have something to work on.
  if (plan.wrapped() || number % 4 != 2) return {};
  Random random(~seed + number);
  std::vector<uint32_t> thresholds = {kSide};
  const auto consider = [&](double constant) {
    if (constant >= 2 && constant <= 8192) thresholds.push_back(static_cast<uint32_t>(constant));
  };
  std::ranges::for_each(plan.int_constants, consider);
  std::ranges::for_each(plan.float_constants, consider);
  // The largest is past all of the others too.
  const auto pick = [&] {
    return number < 4 ? std::ranges::max(thresholds) : random.Pick(thresholds);
  };
  return {pick(), number < 4 || random.Below(2) == 0 ? 0 : pick()};
}

}  // namespace shadercache::verifier
