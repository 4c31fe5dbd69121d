// The float arithmetic that defines integer results, done in integers for CPUs without an FPU.
#ifndef AOTC_RUNTIME_KERNELS_INTEGER_FLOAT_H_
#define AOTC_RUNTIME_KERNELS_INTEGER_FLOAT_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// A float of at least zero, as mantissa * 2^exponent. It rounds as IEEE does, and never overflows.
class IntegerFloat {
 public:
  static constexpr IntegerFloat One() { return {1 << 23, -23}; }
  static AOTC_INLINE IntegerFloat Of(int32_t value) {
    return Rounded(static_cast<uint32_t>(value), 0);
  }
  // value * 2^exponent, where the value has at most 24 significant bits.
  static AOTC_INLINE IntegerFloat OfRounded(uint64_t value, int exponent) {
    const int excess = Greater(32 - __builtin_clzll(value | 1), 0);
    return Rounded(static_cast<uint32_t>(value >> excess), exponent + excess);
  }
  // Zero and the other floats below 2^-126 come out as small, but not as they are.
  static AOTC_INLINE IntegerFloat OfBits(uint32_t bits) {
    return {(bits & 0x7FFFFF) | 0x800000, static_cast<int>(bits >> 23) - 150};
  }
  static AOTC_INLINE IntegerFloat Of(const float& value) {
    return OfBits(LoadAligned<uint32_t>(&value));
  }

  AOTC_INLINE IntegerFloat operator*(IntegerFloat other) const {
    const auto product = static_cast<uint64_t>(
        LongProduct(static_cast<int32_t>(mantissa_), static_cast<int32_t>(other.mantissa_)));
    // Of the lowest 16 bits, rounding needs to know only whether any is set.
    return Rounded(static_cast<uint32_t>(product >> 16) | ((product & 0xFFFF) != 0),
                   exponent_ + other.exponent_ + 16);
  }

  // Not of zero.
  AOTC_INLINE IntegerFloat Reciprocal() const {
    uint32_t quotient = 0, rest = 1 << 23;
    AOTC_NO_UNROLL
    for (int bit = 0; bit < 28; ++bit, rest *= 2) {
      quotient = 2 * quotient + (rest >= mantissa_);
      if (rest >= mantissa_) rest -= mantissa_;
    }
    return Rounded(quotient | (rest != 0), -50 - exponent_);
  }

  // Ties to even. From 2^23 up, it may be any number as large.
  AOTC_INLINE int32_t Nearest() const {
    if (exponent_ >= 0) return static_cast<int32_t>(mantissa_);
    return exponent_ < -25 ? 0 : static_cast<int32_t>(ShiftToEven(mantissa_, -exponent_));
  }

  // As `rounding` gives it for a float of this size.
  AOTC_INLINE int32_t Stored(bool negative, const StepRounding& rounding) const {
    const int32_t steps = negative ? -Nearest() : Nearest();
    return Greater(Lesser(steps + rounding.zero_point, rounding.max), rounding.min);
  }

 private:
  constexpr IntegerFloat(uint32_t mantissa, int exponent)
      : mantissa_(mantissa), exponent_(exponent) {}

  static AOTC_INLINE uint32_t ShiftToEven(uint32_t value, int bits) {
    const uint32_t whole = value >> bits;
    return whole + (((value << (32 - bits)) | (whole & 1)) > 0x80000000);
  }

  static AOTC_NOINLINE IntegerFloat Rounded(uint32_t value, int exponent) {
    if (value == 0) return {0, 0};
    const int excess = 8 - __builtin_clz(value);
    const uint32_t mantissa = excess > 0 ? ShiftToEven(value, excess) : value << -excess;
    const auto carry = static_cast<int>(mantissa >> 24);
    return {mantissa >> carry, exponent + excess + carry};
  }

  uint32_t mantissa_;  // In [2^23, 2^24), or 0.
  int exponent_;
};

// round_to_even(float(sum) * scale)
inline AOTC_NOINLINE __attribute__((cold)) int32_t RequantizeExactly(int32_t sum,
                                                                     uint32_t scale_bits) {
  const auto magnitude = static_cast<int32_t>(sum < 0 ? 0U - sum : sum);
  const int32_t steps = (IntegerFloat::Of(magnitude) * IntegerFloat::OfBits(scale_bits)).Nearest();
  return sum < 0 ? -steps : steps;
}

// Whether a branch is quicker than scaling a sum that a ReLU will drop.
#if defined(AOTC_SOFT_FLOAT) && !defined(__thumb2__)
inline constexpr bool kSkipsNegativeSums = true;
#else
inline constexpr bool kSkipsNegativeSums = false;
#endif

// FloatScale without floats. A product in fixed point gives the same result unless it is very near
// a half, and those few go the exact way. The scale is in [2^-(n + 1), 2^-n).
#if defined(AOTC_SIMD_HELIUM)

// Watches estimates for any that is too near a half. They are within 2.5 of 2^16 times the float
// product, if that is below 256: 1.5 for float's roundings, and 1 for their own.
class Doubt {
 public:
  // The upper halves are too small to count.
  AOTC_INLINE void Watch(I32& estimate) {
    __asm__ volatile("vmaxav.s16 %0, %q1" : "+r"(most_), "+w"(estimate));
  }
  AOTC_INLINE bool arose() const { return __builtin_expect(most_ >= 0x8000 - 2, 0); }

 private:
  uint32_t most_ = 0;
};

class EmulatedFloatScale {
 public:
  // A scale of 2^30 already takes any sum but 0 past 255.
  AOTC_INLINE explicit EmulatedFloatScale(F32 scale)
      : EmulatedFloatScale(As<I32>(vminq_u32(As<uint32x4_t>(scale), vdupq_n_u32(157 << 23)))) {}
  // The product replaces what is left of the exponent with the mantissa's leading one.
  AOTC_INLINE explicit EmulatedFloatScale(I32 bits)
      : shift_(vsubq_n_s32(vshrq_n_s32(Native(bits), 23), 109)),
        mantissa_(vmlaq_n_s32(vshlq_n_s32(Native(bits), 7), shift_, -(1 << 30))) {}

  // Steps with 16 fractional bits. They saturate between 2^13 and 2^14.
  AOTC_INLINE I32 Estimate(I32 sum, Doubt& doubt) const {
    auto estimate = As<I32>(vrmulhq_s32(vqshlq_s32(Native(sum), shift_), mantissa_));
    doubt.Watch(estimate);
    return estimate;
  }

  template <bool kRectified = false>
  AOTC_INLINE I32 Apply(I32 sum) const {
    Doubt doubt;
    const I32 estimate = Estimate(sum, doubt);
    if (doubt.arose()) return Exactly(sum, shift_, mantissa_);
    return As<I32>(vrshrq_n_s32(Native(estimate), 16));
  }

 private:
  static AOTC_NOINLINE I32 Exactly(I32 sum, int32x4_t shift, int32x4_t mantissa) {
    int32_t sums[kLanes];
    uint32_t bits[kLanes];
    Store(sums, sum);
    Store(bits, vmlaq_n_s32(vshrq_n_s32(mantissa, 7), vaddq_n_s32(shift, 108), 1 << 23));
    AOTC_NO_UNROLL
    for (int i = 0; i < kLanes; ++i) sums[i] = RequantizeExactly(sums[i], bits[i]);
    return Load<I32>(sums);
  }

  int32x4_t shift_;     // 17 - n
  int32x4_t mantissa_;  // From 2^30.
};

#elif defined(__thumb2__) || defined(__riscv_mul)

class EmulatedFloatScale {
 public:
  AOTC_INLINE explicit EmulatedFloatScale(float scale) : bits_(Load<uint32_t>(&scale)) {
    const uint32_t n = 126 - (bits_ >> 23);
    multiplier_ = static_cast<int32_t>((bits_ << 8 | 0x80000000) >> (n & 31));
    window_ = n - 1 < 13 ? 2 * kMargin : UINT32_MAX;
    Pin(window_);
  }

  template <bool kRectified = false>
  AOTC_INLINE int32_t Apply(int32_t sum) const {
    if (kRectified && kSkipsNegativeSums && sum <= 0) return 0;
    const int64_t steps = int64_t{sum} * multiplier_ + (int64_t{0x80000000} + kMargin);
    if (__builtin_expect(static_cast<uint32_t>(steps) <= window_, 0))
      return RequantizeExactly(sum, bits_);
    return static_cast<int32_t>(steps >> 32);
  }

 private:
  // 2^-9 of a step. A result below 256 has a sum below 2^22, so the bits that the multiplier lacks
  // cost less than 2^-10. Float's own errors reach 2^-15.
  static constexpr uint32_t kMargin = 1 << 23;

  uint32_t bits_;
  int32_t multiplier_;  // 2^32 times the scale.
  uint32_t window_;     // It takes in every sum if the scale is extreme.
};

#else

// It needs no product of more than 32 bits, which the smallest CPUs lack.
class EmulatedFloatScale {
 public:
  AOTC_INLINE explicit EmulatedFloatScale(float scale) : bits_(Load<uint32_t>(&scale)) {
    const uint32_t n_plus_one = 127 - (bits_ >> 23);
    const bool quick = n_plus_one <= 13;
    const uint32_t multiplier = (bits_ << 8 | 0x80000000) >> (n_plus_one & 31);
    high_ = static_cast<int32_t>(multiplier >> kLowBits);
    low_ = static_cast<int32_t>(multiplier & ((1 << kLowBits) - 1));
    limit_ = quick ? 256U << n_plus_one : 0;
  }

  template <bool kRectified = false>
  AOTC_INLINE int32_t Apply(int32_t sum) const {
    if (kRectified && sum <= 0) return 0;
    const auto size = static_cast<uint32_t>(kRectified ? sum : sum ^ (sum >> 31));
    if (__builtin_expect(size < limit_, 1)) {
      const int32_t steps =
          sum * high_ + (sum * low_ >> kLowBits) + (1 << (kFractionBits - 1)) + kMargin;
      const uint32_t fraction = static_cast<uint32_t>(steps) << (32 - kFractionBits);
      if (__builtin_expect(fraction >> 24 != 0, 1)) return steps >> kFractionBits;
    }
    return RequantizeExactly(sum, bits_);
  }

 private:
  static constexpr int kLowBits = 10;
  static constexpr int kFractionBits = 21;
  // 2^-9 of a step. A result below 256 has a sum below 2^21, so the bits that the multiplier lacks
  // cost less than 2^-10. Float's own errors reach 2^-15.
  static constexpr int32_t kMargin = 1 << 12;

  uint32_t bits_;
  int32_t high_;  // With `low_`, 2^31 times the scale.
  int32_t low_;
  uint32_t limit_;  // Smaller sums give results below 512. It is 0 if the scale is extreme.
};

#endif

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_INTEGER_FLOAT_H_
