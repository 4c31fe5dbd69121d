// The last step of a kernel: clamping floats, and bringing integers back to int8.
#ifndef AOTC_RUNTIME_KERNELS_REQUANTIZE_H_
#define AOTC_RUNTIME_KERNELS_REQUANTIZE_H_

#include "runtime/kernels/integer_float.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct FloatLimits {
  float min;
  float max;

  AOTC_INLINE F32 Apply(F32 value) const { return Min(Splat(max), Max(Splat(min), value)); }
};

struct Int8Limits {
  int8_t zero_point;
  int8_t min;
  int8_t max;

  AOTC_INLINE Bytes Clamp(Bytes value) const { return Min(Max(value, Splat(min)), Splat(max)); }

  // Narrows value(0) to value(kVectors - 1), which lack the zero point. The rest is unspecified.
  template <int kVectors = 4, typename Function>
  AOTC_INLINE Bytes Apply(Function value) const {
    const I32 a = value(0);
    const I32 b = kVectors > 1 ? value(1) : a;
    const I32 c = kVectors > 2 ? value(2) : a;
    const I32 d = kVectors > 3 ? value(3) : b;
    return Clamp(Narrow(a, b, c, d, zero_point));
  }

  // The same, for only those vectors that `access` is known to cover.
  template <typename Access, typename Function>
  AOTC_INLINE Bytes Apply([[maybe_unused]] Access access, Function value) const {
    if constexpr (kSame<Access, PartVector>) {
      if (__builtin_constant_p(access.bytes) && access.bytes <= kLanes) return Apply<1>(value);
      if (__builtin_constant_p(access.bytes) && access.bytes <= 2 * kLanes) return Apply<2>(value);
    }
    return Apply(value);
  }
};

// Rounds up to four vectors whose results fit 16 bits. On AArch64 an addition is the quickest way,
// and it adds the zero point for free, though an odd one would send ties the wrong way.
template <int kVectors, bool kOddZeroPoint, bool kClamps, typename Scaled>
AOTC_INLINE Bytes RoundToBytes(Scaled scaled, Int8Limits limits) {
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)
  const F32 bias = As<F32>(Splat(kRoundingBiasBits + (kOddZeroPoint ? 0 : limits.zero_point)));
  const auto narrow = [&](int v) AOTC_INLINE_LAMBDA {
    const F32 low = scaled(v) + bias, high = v + 1 < kVectors ? scaled(v + 1) + bias : low;
    const int16x8_t eight = vuzp1q_s16(As<int16x8_t>(low), As<int16x8_t>(high));
    return vqmovn_s16(kOddZeroPoint ? eight + int16_t{limits.zero_point} : eight);
  };
  Bytes result;
  if constexpr (kVectors > 2) {
    result = vcombine_s8(narrow(0), narrow(2));
  } else {
    result = vcombine_s8(narrow(0), int8x8_t{});
  }
  return kClamps ? limits.Clamp(result) : result;
#else
  return limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA { return Round(scaled(v)); });
#endif
}

// Multiplies sums by a positive scale in float, and rounds. Results past 255 may be any past 255.
#if defined(AOTC_SOFT_FLOAT)
using FloatScale = EmulatedFloatScale;
#else
class FloatScale {
 public:
  AOTC_INLINE explicit FloatScale(F32 scale) : scale_(scale) {}

  // With kRectified, the caller takes any negative result for zero.
  template <bool kRectified = false>
  AOTC_INLINE I32 Apply(I32 sum) const {
    return Round(Times(sum));
  }
  AOTC_INLINE F32 Times(I32 sum) const { return rt::Times(ToFloat(sum), scale_); }

 private:
  F32 scale_;
};
#endif

AOTC_INLINE I32 Requantize(I32 sum, F32 scale) { return FloatScale(scale).Apply(sum); }

// Addition in fixed point, bit for bit as XNNPACK does it.
struct Int8Sum {
  int32_t bias;
  int32_t a_multiplier;
  int32_t b_multiplier;
  int32_t shift;
  Int8Limits limits;

  AOTC_INLINE I32 Add(I32 a, I32 b) const {
    return (bias + a * a_multiplier + b * b_multiplier) >> Splat(shift);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REQUANTIZE_H_
