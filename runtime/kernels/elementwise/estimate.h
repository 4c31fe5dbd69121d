// The part of a formula that stands in for floats on a CPU without an FPU. The compiler bounds the
// error of each estimate.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_ESTIMATE_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_ESTIMATE_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int32_t kUndecided = INT32_MAX;

template <typename Estimate, typename Exact>
struct Estimated {
  Estimate estimate;
  Exact exact;

  template <typename... Where>
  AOTC_INLINE I32 At(Where... where) const {
    if constexpr (kSoftFloat) {
      const I32 result = estimate.At(where...);
      if (__builtin_expect(LargestLane(result) != kUndecided, 1)) return result;
    }
    return exact.At(where...);
  }
};

namespace op {

struct ShiftedProduct {
  int32_t bits;

  AOTC_INLINE I32 operator()(I32 a, I32 b) const {
    const auto product = [this](int32_t x, int32_t y) AOTC_INLINE_LAMBDA {
      return static_cast<int32_t>(LongProduct(x, y) >> bits);
    };
    return EachLane(product, a, b);
  }
};

// Rounds toward zero. Any size from 2^30 up, and NaN, gives at least 2^30.
struct FloatToFixed {
  int32_t fraction_bits;

  AOTC_INLINE I32 operator()(F32 x) const {
    const auto bits = BitCast<I32>(x);
    const I32 shift = Clamped(157 - fraction_bits - (bits >> 23 & 255), 0, 31);
    const I32 size = ShiftLeft((bits & 0x7FFFFF) | 0x800000, 7) >> shift;
    return bits < 0 ? -size : size;
  }
};

struct IsWithin {
  int32_t most;

  AOTC_INLINE I32 operator()(I32 x) const {
    return Unsigned(x) + Unsigned(most) <= 2 * Unsigned(most) ? Splat(int32_t{1}) : I32{};
  }
};

struct OnlyIf {
  AOTC_INLINE I32 operator()(I32 holds, I32 result) const {
    return holds != 0 ? result : Splat(kUndecided);
  }
};

// Rounds down, unless the estimate is within its margin of a whole number.
struct Decide {
  int32_t bits;
  int32_t margin;
  int32_t zero_point;
  int32_t min;
  int32_t max;

  AOTC_INLINE I32 operator()(I32 estimate) const {
    const I32 fraction = WrappingSum(estimate, Splat(margin)) & ((1 << bits) - 1);
    return fraction > 2 * margin ? Clamped((estimate >> bits) + zero_point, min, max)
                                 : Splat(kUndecided);
  }
};

}  // namespace op

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_ESTIMATE_H_
