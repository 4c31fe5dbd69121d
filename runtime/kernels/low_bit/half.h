// Converts between f32 and IEEE half precision on any CPU, also one that flushes subnormals.
#ifndef AOTC_RUNTIME_KERNELS_LOW_BIT_HALF_H_
#define AOTC_RUNTIME_KERNELS_LOW_BIT_HALF_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Added to the exponent field of a half that has been shifted into place.
inline constexpr int32_t kHalfBiasGap = (127 - 15) << 23;
// The last place of 0.5 is that of a subnormal half, so the low bits of a sum with it are one.
inline constexpr int32_t kBitsOfOneHalf = 0x3F000000;

// Each lane has a half's bits, with their sign extended.
AOTC_INLINE F32 HalvesToFloats(I32 bits) {
#if defined(AOTC_HELIUM_FLOAT) && defined(__clang__)
  return As<F32>(vcvtbq_f32_f16(As<float16x8_t>(bits)));
#elif defined(AOTC_HELIUM_FLOAT)
  // binutils 2.40 doubles the numbers of this instruction's registers, so only q0 is safe.
  register F32 value __asm__("q0") = As<F32>(bits);
  __asm__("vcvtb.f32.f16 %q0, %q0" : "+w"(value));
  return value;
#elif defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M' && !defined(AOTC_SIMD_LANES)
  // Every Cortex-M FPU has this, though gcc's __ARM_FP does not say so.
  F32 value = BitCast<F32>(bits);
  __asm__("vcvtb.f32.f16 %0, %0" : "+t"(value));
  return value;
#else
  const I32 magnitude = bits & 0x7FFF;
  const I32 normal = ShiftLeft(magnitude, 13) + kHalfBiasGap;
  const I32 subnormal = BitCast<I32>(BitCast<F32>(magnitude | kBitsOfOneHalf) - 0.5F);
  const I32 large = magnitude >= 0x7C00 ? normal + kHalfBiasGap : normal;
  return BitCast<F32>((magnitude < 0x400 ? subnormal : large) | (bits & INT32_MIN));
#endif
}

// Rounds to nearest, ties to even.
AOTC_INLINE I32 FloatsToHalves(F32 values) {
  constexpr int32_t kOverflow = 0x47800000, kLeastNormal = 0x38800000, kInfinite = 0x7F800000;
  const I32 bits = BitCast<I32>(values), whole = bits & INT32_MAX;
  const I32 magnitude = Least(whole, Splat(kOverflow));
  const I32 normal = (magnitude - kHalfBiasGap + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
  const I32 subnormal = BitCast<I32>(BitCast<F32>(magnitude) + 0.5F) - kBitsOfOneHalf;
  const I32 large = whole > kInfinite ? normal | 0x200 : normal;
  return (magnitude < kLeastNormal ? subnormal : large) | ((bits >> 16) & ~0x7FFF);
}

struct WidenHalves {
  static AOTC_INLINE void Run(ptrdiff_t count, const int16_t* input, float* output) {
    ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreLanes(output + i, HalvesToFloats(LoadLanes(input + i, access)), access);
    });
  }
};

struct NarrowToHalves {
  static AOTC_INLINE void Run(ptrdiff_t count, const float* input, int16_t* output) {
    ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreLanes(output + i, FloatsToHalves(LoadLanes(input + i, access)), access);
    });
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_LOW_BIT_HALF_H_
