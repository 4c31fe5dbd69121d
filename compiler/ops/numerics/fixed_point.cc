#include "compiler/ops/numerics/fixed_point.h"

#include <algorithm>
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

constexpr int kOne = 32767;  // As near as 15 fractional bits come.

int Quantize(double real, int integer_bits) {
  return static_cast<int>(std::lround(std::ldexp(real, 15 - integer_bits)));
}

// The operands' integer bits add up.
int Multiply(int a, int b) { return Saturate((a * b + (1 << 14)) >> 15); }

// exp(x) for x in [-1/4, 0), by a Taylor series of the fourth order round -1/8.
int ExpNearZero(int x) {
  const int centre = Quantize(std::exp(-0.125), 0);
  const int d = x + Quantize(0.125, 0);
  const int d2 = Multiply(d, d);
  const int d3 = Multiply(d2, d);
  const int quarter_d4 = static_cast<int>(RoundingShift(Multiply(d2, d2), 2));
  const int64_t tail = RoundingShift(Multiply(quarter_d4 + d3, Quantize(1.0 / 3, 0)) + d2, 1);
  return Saturate(centre + Multiply(centre, d + static_cast<int>(tail)));
}

// exp(x) for x <= 0: the series for x's last quarter, times exp(-2^k) for each higher bit k.
int ExpOfNegative(int x, int integer_bits) {
  const int fraction_bits = 15 - integer_bits;
  if (x == 0) return kOne;
  if (x < -(32 << fraction_bits)) return 0;
  const int quarter = 1 << (fraction_bits - 2);
  const int last = (x & (quarter - 1)) - quarter;
  int result = ExpNearZero(last * (1 << integer_bits));
  for (int k = -2; k < std::min(integer_bits, 5); ++k) {
    if ((((last - x) >> (fraction_bits + k)) & 1) != 0) {
      result = Multiply(result, Quantize(std::exp(-std::ldexp(1.0, k)), 0));
    }
  }
  return result;
}

// 2 / (1 + x) with 2 integer bits, for x in [0, 1], by three Newton steps.
int TwoOverOnePlus(int x) {
  const int half = (x + kOne + 1) / 2;
  int estimate = Quantize(48.0 / 17, 2) + Multiply(half, Quantize(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) {
    const int error = Quantize(1, 2) - Multiply(half, estimate);
    estimate += Saturate(int64_t{4} * Multiply(estimate, error));
  }
  return estimate;
}

}  // namespace

int16_t Saturate(int64_t x) { return static_cast<int16_t>(std::clamp<int64_t>(x, -32768, 32767)); }

int64_t RoundingShift(int64_t x, int bits) {
  const int64_t magnitude = (std::abs(x) + ((int64_t{1} << bits) >> 1)) >> bits;
  return x < 0 ? -magnitude : magnitude;
}

int16_t Sigmoid(int16_t x) {
  if (x == 0) return 1 << 14;
  const int16_t upper = Saturate(int64_t{2} * TwoOverOnePlus(ExpOfNegative(-std::abs(x), 3)));
  return x > 0 ? upper : Saturate(kOne - upper);
}

int16_t Tanh(int16_t x, int integer_bits) {
  if (x == 0) return 0;
  // One more integer bit doubles x: tanh(x) = 2 / (1 + exp(-2 x)) - 1.
  const int ratio = TwoOverOnePlus(ExpOfNegative(-std::abs(x), integer_bits + 1));
  const int16_t upper = Saturate(int64_t{4} * (ratio - Quantize(1, 2)));
  return x > 0 ? upper : Saturate(-upper);
}

}  // namespace fixed_point
}  // namespace aotc
