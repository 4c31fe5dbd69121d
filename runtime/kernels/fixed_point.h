// The fixed-point arithmetic of LiteRT's integer kernels, for the ops that match them bit for bit.
#ifndef AOTC_RUNTIME_KERNELS_FIXED_POINT_H_
#define AOTC_RUNTIME_KERNELS_FIXED_POINT_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

AOTC_INLINE int32_t SaturateToInt16(int64_t x) {
  return static_cast<int32_t>(Greater<int64_t>(Lesser<int64_t>(x, INT16_MAX), INT16_MIN));
}

// x / 2^bits with halves away from zero, for an int64_t or an I32 that has room for the half.
template <typename V>
AOTC_INLINE V RoundingShift(V x, int bits) {
  const auto half = static_cast<int32_t>((uint32_t{1} << bits) >> 1);
  return (x + (x < 0 ? V{} + Greater<int32_t>(half - 1, 0) : V{} + half)) >> bits;
}

// (a * b + offset) / 2^31, rounded down, for an int32_t or an I32.
template <typename V>
AOTC_INLINE V ShiftedProduct(V a, V b, int32_t offset) {
  const auto one = [offset](int32_t x, int32_t y) AOTC_INLINE_LAMBDA {
    return static_cast<int32_t>((LongProduct(x, y) + offset) >> 31);
  };
  if constexpr (sizeof(V) == 4) {
    return one(a, b);
  } else {
    return EachLane(one, a, b);
  }
}

// a * b / 2^31 for b of at least 0: with halves rounded up, and rounded down. Some backends have
// their own.
template <typename V>
AOTC_INLINE V HighProduct(V a, V b) {
  return ShiftedProduct(a, b, 1 << 30);
}
template <typename V>
AOTC_INLINE V LowerHighProduct(V a, V b) {
  return ShiftedProduct(a, b, 0);
}

// x / 2^bits with halves rounded up, for 1 to 32 bits and any x below the largest.
template <typename V, typename Bits>
AOTC_INLINE V ShiftToNearest(V x, Bits bits) {
  return ((x >> (bits - 1)) + 1) >> 1;
}

// multiplier * 2^(shift - 31)
struct FixedPointScale {
  int32_t multiplier;
  int32_t shift;

  AOTC_INLINE int64_t Apply(int32_t x) const { return ApplyToLanes(x); }

  // To an int32_t or an I32.
  template <typename V>
  AOTC_INLINE V ApplyToLanes(V x) const {
    const V widened = BitCast<V>(Unsigned(x) << Greater<int32_t>(shift, 0));
    const V high = HighProduct(widened, V{} + multiplier);
    return shift >= 0 ? high : ShiftToNearest(high + (high >> 31), -shift);
  }
};

// The same with a scale for each lane, which shifts `bits` to the right.
AOTC_INLINE I32 ScaleEachLane(I32 x, I32 multiplier, I32 bits) {
  const I32 high =
      HighProduct(BitCast<I32>(Unsigned(x) << Unsigned(Greater(-bits, I32{}))), multiplier);
  return bits > 0 ? ShiftToNearest(high + (high >> 31), Greater(bits, I32{} + 1)) : high;
}

// Functions of int16 values, held in I32. Results have 15 fractional bits.
class FixedPointMath {
 public:
  static constexpr int32_t kOne = 32767;

  static AOTC_INLINE I32 Saturate(I32 x) {
#if defined(AOTC_SIMD_LANES)
    return Clamped(x, INT16_MIN, INT16_MAX);
#else
    return SaturateTo<int16_t>(x);
#endif
  }

  // x has 3 integer bits.
  static AOTC_INLINE I32 Sigmoid(I32 x) {
    const I32 upper = Saturate(TwoOverOnePlusExp(x, 3) * 2);
    return x == 0 ? Splat(int32_t{1 << 14}) : x > 0 ? upper : kOne - upper;
  }

  static AOTC_INLINE I32 Tanh(I32 x, int integer_bits) {
    const I32 upper = Saturate((TwoOverOnePlusExp(x, integer_bits + 1) - kOneOfTwoBits) * 4);
    return x == 0 ? I32{} : x > 0 ? upper : -upper;
  }

 private:
  static constexpr int32_t kOneOfTwoBits = 1 << 13;

  // No product here is of -1 and -1, so none saturates.
  template <typename Other>
  static AOTC_INLINE I32 Multiply(I32 a, Other b) {
    return (a * b + (1 << 14)) >> 15;
  }

  // For x in [-1/4, 0), by a Taylor series round -1/8.
  static AOTC_INLINE I32 ExpNearZero(I32 x) {
    constexpr int32_t kCentre = 28918;
    constexpr int32_t kThird = 10923;
    const I32 d = x + (1 << 12);
    const I32 d2 = Multiply(d, d);
    const I32 higher = RoundingShift(Multiply(d2, d2), 2) + Multiply(d2, d);
    const I32 tail = RoundingShift(Multiply(higher, kThird) + d2, 1);
    return Saturate(kCentre + Multiply(d + tail, kCentre));
  }

  // 2 / (1 + exp(-|x|)) with 2 integer bits, for any x but 0.
  static AOTC_NOINLINE I32 TwoOverOnePlusExp(I32 x, int integer_bits) {
    // exp(-2^k), for k from -2.
    static constexpr int32_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11, 0};
    const int fraction_bits = 15 - integer_bits;
    const int32_t quarter = int32_t{1} << (fraction_bits - 2);
    x = Lesser(x, -x);
    const I32 last = (x & (quarter - 1)) - quarter;
    I32 exp = ExpNearZero(ShiftLeft(last, integer_bits));
    const I32 quarters = ((last - x) >> (fraction_bits - 2)) & ((4 << Lesser(integer_bits, 5)) - 1);
    AOTC_UNROLL
    for (int k = 0; k < 7; ++k) {
      if (kLanes > 1 ? k >= integer_bits + 2 : Load<int32_t>(&quarters) >> k == 0) break;
      exp = (quarters & (1 << k)) != 0 ? Multiply(exp, kFactors[k]) : exp;
    }
    exp = x < -(int32_t{32} << fraction_bits) ? I32{} : exp;

    // Newton's method, from 48/17 - 32/17 * half.
    const I32 half = (exp + kOne + 1) >> 1;
    I32 estimate = 23130 + Multiply(half, int32_t{-15420});
    AOTC_UNROLL
    for (int step = 0; step < 3; ++step) {
      estimate += Saturate(Multiply(estimate, kOneOfTwoBits - Multiply(half, estimate)) * 4);
    }
    return estimate;
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_FIXED_POINT_H_
