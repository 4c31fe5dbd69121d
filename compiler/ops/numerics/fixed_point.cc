#include "compiler/ops/numerics/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace aotc {

FixedPointScale FixedPointScale::Of(double factor) {
  int shift = 0;
  const int64_t multiplier =
      std::llround(std::ldexp(std::frexp(std::min(factor, 0x1p29), &shift), 31));
  if (shift < -31) return {};
  if (multiplier == int64_t{1} << 31) return {1 << 30, shift + 1};
  return {static_cast<int32_t>(multiplier), shift};
}

int64_t FixedPointScale::Apply(int64_t x) const {
  const auto widened = static_cast<int32_t>(static_cast<uint64_t>(x) << std::max(shift, 0));
  const int64_t high = (int64_t{widened} * multiplier + (1 << 30)) >> 31;
  return fixed_point::RoundingShift(high, std::max(-shift, 0));
}

namespace fixed_point {
namespace {

// On integers with this many bits beside the sign.
template <int kBits>
struct Math {
  static constexpr int64_t kOne = (int64_t{1} << kBits) - 1;  // As near as they come.

  static int64_t Saturated(int64_t x) { return std::clamp(x, -kOne - 1, kOne); }

  static int64_t Quantize(double real, int integer_bits) {
    return std::llround(std::ldexp(real, kBits - integer_bits));
  }

  // The operands' integer bits add up.
  static int64_t Multiply(int64_t a, int64_t b) {
    return Saturated((a * b + (1 << (kBits - 1))) >> kBits);
  }

  // exp(x) for x in [-1/4, 0), by a Taylor series of the fourth order round -1/8.
  static int64_t ExpNearZero(int64_t x) {
    const int64_t centre = Quantize(std::exp(-0.125), 0);
    const int64_t d = x + Quantize(0.125, 0);
    const int64_t d2 = Multiply(d, d);
    const int64_t d3 = Multiply(d2, d);
    const int64_t quarter_d4 = RoundingShift(Multiply(d2, d2), 2);
    const int64_t tail = RoundingShift(Multiply(quarter_d4 + d3, Quantize(1.0 / 3, 0)) + d2, 1);
    return Saturated(centre + Multiply(centre, d + tail));
  }

  // exp(x) for x <= 0: the series for x's last quarter, times exp(-2^k) for each higher bit k.
  static int64_t ExpOfNegative(int64_t x, int integer_bits) {
    const int fraction_bits = kBits - integer_bits;
    if (x == 0) return kOne;
    if (x < -(int64_t{32} << fraction_bits)) return 0;
    const int64_t quarter = int64_t{1} << (fraction_bits - 2);
    const int64_t last = (x & (quarter - 1)) - quarter;
    int64_t result = ExpNearZero(last * (1 << integer_bits));
    for (int k = -2; k < std::min(integer_bits, 5); ++k) {
      if ((((last - x) >> (fraction_bits + k)) & 1) != 0) {
        result = Multiply(result, Quantize(std::exp(-std::ldexp(1.0, k)), 0));
      }
    }
    return result;
  }

  // 2 / (1 + x) with 2 integer bits, for x in [0, 1], by three Newton steps.
  static int64_t TwoOverOnePlus(int64_t x) {
    const int64_t half = (x + kOne + 1) / 2;
    int64_t estimate = Quantize(48.0 / 17, 2) + Multiply(half, Quantize(-32.0 / 17, 2));
    for (int step = 0; step < 3; ++step) {
      const int64_t error = Quantize(1, 2) - Multiply(half, estimate);
      estimate += Saturated(4 * Multiply(estimate, error));
    }
    return estimate;
  }

  static int64_t OneOverOnePlus(int64_t x) { return Saturated(2 * TwoOverOnePlus(x)); }

  static int64_t Sigmoid(int64_t x, int integer_bits) {
    if (x == 0) return 1 << (kBits - 1);
    const int64_t upper = OneOverOnePlus(ExpOfNegative(-std::abs(x), integer_bits));
    return x > 0 ? upper : kOne - upper;
  }

  static int64_t Tanh(int64_t x, int integer_bits) {
    if (x == 0) return 0;
    // One more integer bit doubles x: tanh(x) = 2 / (1 + exp(-2 x)) - 1.
    const int64_t ratio = TwoOverOnePlus(ExpOfNegative(-std::abs(x), integer_bits + 1));
    const int64_t upper = Saturated(4 * (ratio - Quantize(1, 2)));
    return x > 0 ? upper : -upper;
  }
};

}  // namespace

int16_t Saturate(int64_t x) { return static_cast<int16_t>(std::clamp<int64_t>(x, -32768, 32767)); }

int64_t RoundingShift(int64_t x, int bits) {
  const int64_t magnitude = (std::abs(x) + ((int64_t{1} << bits) >> 1)) >> bits;
  return x < 0 ? -magnitude : magnitude;
}

int16_t Sigmoid(int16_t x) { return Saturate(Math<15>::Sigmoid(x, 3)); }
int16_t Tanh(int16_t x, int integer_bits) { return Saturate(Math<15>::Tanh(x, integer_bits)); }

int64_t Sigmoid32(int64_t x, int integer_bits) { return Math<31>::Sigmoid(x, integer_bits); }
int64_t Tanh32(int64_t x, int integer_bits) { return Math<31>::Tanh(x, integer_bits); }
int64_t ExpOfNegative32(int64_t x, int integer_bits) {
  return Math<31>::ExpOfNegative(x, integer_bits);
}
int64_t OneOverOnePlus32(int64_t x) { return Math<31>::OneOverOnePlus(x); }

// The polynomial is a least-squares fit of log2(1 + f) on [0, 1], within 4e-7.
int64_t Log2(int64_t x) {
  x = std::clamp<int64_t>(x, 1, (1 << 30) - 1);
  const int64_t whole = std::bit_width(static_cast<uint64_t>(x)) - 1;
  const int64_t f = (x << (31 - whole)) - (int64_t{1} << 31);
  int64_t rest = 0;
  for (const int64_t coefficient :
       {16243476, -83921737, 206571880, -348554188, 508001586, -773647642, 1549048725})
    rest = Math<31>::Multiply(rest + coefficient, f);
  return (whole << kLog2Bits) + (rest >> (30 - kLog2Bits));
}

// Four Newton steps from a straight line, for x times the power of 4 that puts it in [1/4, 1).
int64_t Rsqrt(int64_t x) {
  using M = Math<31>;
  x = std::clamp<int64_t>(x, 1, (1 << 30) - 1);
  const int halvings = static_cast<int>(std::bit_width(static_cast<uint64_t>(x)) - 1) / 2;
  const int64_t fraction = x << (29 - 2 * halvings);
  int64_t root = M::Quantize(2.125, 2) - M::Multiply(fraction, M::Quantize(1.25, 2));
  for (int step = 0; step < 4; ++step)
    root += M::Multiply(root, 8 * ((1 << 27) - M::Multiply(M::Multiply(fraction, root), root)));
  return root >> halvings;
}

}  // namespace fixed_point
}  // namespace aotc
