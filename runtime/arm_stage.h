// The output stage of the int8 engines that only ARM targets have.
#ifndef AOTC_RUNTIME_ARM_STAGE_H_
#define AOTC_RUNTIME_ARM_STAGE_H_

#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Brings sum(0) to sum(kVectors - 1) back to int8.
template <int kVectors, typename Sum>
AOTC_INLINE Bytes RequantizeSums(const Int8Limits& limits, const float* scales, Sum sum) {
  return limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
    return Round(Multiply(ToFloat(sum(v % kVectors)), Load<F32>(scales + v * kLanes)));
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
      Bytes copy;
      if (channels != kVectors * kLanes) {
        copy = LoadFirst<Bytes>(residual, channels);
        residual = reinterpret_cast<const int8_t*>(&copy);
      }
      result = addition.limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
        return addition.Add(Widen(reinterpret_cast<const int8_t*>(&own) + v * kLanes),
                            Widen(residual + v * kLanes));
      });
    }
    StoreFirst<kVectors * kLanes>(output, result, channels);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_ARM_STAGE_H_
