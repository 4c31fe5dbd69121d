// The output stage of the int8 engines that only ARM targets have.
#ifndef AOTC_RUNTIME_ARM_STAGE_H_
#define AOTC_RUNTIME_ARM_STAGE_H_

#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

AOTC_INLINE I32 WidenQuarter(const Bytes& bytes, int index) {
#if defined(AOTC_SIMD_NEON) || defined(AOTC_SIMD_NEON_DOT)
  const int16x8_t half = vmovl_s8(index < 2 ? vget_low_s8(bytes) : vget_high_s8(bytes));
  return vmovl_s16(index % 2 == 0 ? vget_low_s16(half) : vget_high_s16(half));
#else
  return Widen(reinterpret_cast<const int8_t*>(&bytes) + index * kLanes);
#endif
}

// Brings sum(0) to sum(kVectors - 1) back to int8.
template <int kVectors, typename Sum>
AOTC_INLINE Bytes RequantizeSums(const Int8Limits& limits, const float* scales, Sum sum) {
  return limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
    return Requantize(sum(v % kVectors), Load<F32>(scales + v * kLanes));
  });
}

struct ArmStage {
  Int8Limits limits;
  int8_t filter_zero_point;
  Int8Sum addition;  // a is this layer's result; b is the residual.

  // Writes the first `channels` results.
  template <int kVectors, bool kResidual, typename Sum>
  AOTC_INLINE void Finish(Sum sum, const float* scales, const int8_t* residual, int8_t* output,
                          int channels) const {
    Bytes result = RequantizeSums<kVectors>(limits, scales, sum);
    if constexpr (kResidual) {
      const Bytes own = result;
      Bytes other = {};
      if (__builtin_expect(channels == kVectors * kLanes, 1)) {
        __builtin_memcpy(&other, residual, kVectors * kLanes);
      } else {
        other = LoadFirst<Bytes>(residual, channels);
      }
      result = addition.limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
        return addition.Add(WidenQuarter(own, v), WidenQuarter(other, v));
      });
    }
    StoreFirst<kVectors * kLanes>(output, result, channels);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_ARM_STAGE_H_
