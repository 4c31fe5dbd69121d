// Kernels for Map on fp16 values, which buffers hold as int16_t.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_FP16_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_FP16_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// XNNPACK's addition does not clamp.
struct Fp16Add {
  FloatLimits limits;

  void Run(ptrdiff_t count, const int16_t* a, const int16_t* b, int16_t* output) const {
    const float16x8_t min = vdupq_n_f16(static_cast<float16_t>(limits.min));
    const float16x8_t max = vdupq_n_f16(static_cast<float16_t>(limits.max));
    ForEachVector<int16_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const float16x8_t sum = vaddq_f16(access.template Read<float16x8_t>(a + i),
                                        access.template Read<float16x8_t>(b + i));
      access.Write(output + i, vminq_f16(vmaxq_f16(sum, min), max));
    });
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_FP16_H_
