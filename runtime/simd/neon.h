// The SIMD layer for NEON on AArch64 and ARMv7, with or without the dot product.
// runtime/simd/simd.h says what each primitive means.
#ifndef AOTC_RUNTIME_SIMD_NEON_H_
#define AOTC_RUNTIME_SIMD_NEON_H_

#include <arm_neon.h>

#define AOTC_SIMD_LANES 4

#include "runtime/core/base.h"
#include "runtime/simd/vector_types.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kDotDepth = 4;
inline constexpr bool kDotUnsigned = false;
using Staged = int8_t;

template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
  const auto loaded = __builtin_constant_p(bytes) && bytes == 8  // gcc would use two instructions.
                          ? vcombine_s8(vld1_s8(static_cast<const int8_t*>(from)), int8x8_t{})
                          : As<int8x16_t>(LoadUpToSixteen(from, bytes));
  return Load<V>(&loaded);
}

AOTC_INLINE F32 Min(F32 a, F32 b) { return vminq_f32(a, b); }
AOTC_INLINE F32 Max(F32 a, F32 b) { return vmaxq_f32(a, b); }
// On ARMv7, gcc compiles the operators one lane at a time.
AOTC_INLINE F32 Plus(F32 a, F32 b) { return vaddq_f32(a, b); }
AOTC_INLINE F32 Minus(F32 a, F32 b) { return vsubq_f32(a, b); }
AOTC_INLINE F32 Times(F32 a, F32 b) { return vmulq_f32(a, b); }
AOTC_INLINE I32 IsLess(F32 a, F32 b) { return vreinterpretq_s32_u32(vcltq_f32(a, b)); }
AOTC_INLINE I32 IsAtMost(F32 a, F32 b) { return vreinterpretq_s32_u32(vcleq_f32(a, b)); }
AOTC_INLINE I32 IsEqual(F32 a, F32 b) { return vreinterpretq_s32_u32(vceqq_f32(a, b)); }

#if defined(__aarch64__)

AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) { return vfmaq_f32(sum, a, b); }
AOTC_INLINE bool AllLess(F32 a, F32 b) { return vminvq_u32(vcltq_f32(a, b)) != 0; }
AOTC_INLINE I32 Round(F32 value) { return vcvtnq_s32_f32(value); }

// For runtime/kernels/conv/narrow_gemm.h, as in x86.h.
#define AOTC_SIMD_ADD_PAIRS
AOTC_INLINE F32 AddPairs(F32 a, F32 b) { return vpaddq_f32(a, b); }
AOTC_INLINE I32 AddPairs(I32 a, I32 b) { return vpaddq_s32(a, b); }
template <int kWords>
AOTC_INLINE F32 BroadcastWords(const void* from) {
  static_assert(kWords == kLanes);
  return Load<F32>(from);
}

// Two vectors for the price of one. gcc seldom pairs stores itself.
AOTC_INLINE void StorePair(float* to, F32 first, F32 second) {
  __asm__("stp %q1, %q2, [%3]"
          : "=m"(*reinterpret_cast<char(*)[2 * sizeof(F32)]>(to))
          : "w"(first), "w"(second), "r"(to));
}

#else

AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) { return vmlaq_f32(sum, a, b); }
AOTC_INLINE bool AllLess(F32 a, F32 b) {
  return vget_lane_s64(vreinterpret_s64_u16(vmovn_u32(vcltq_f32(a, b))), 0) == -1;
}

// ARMv7 cannot round to nearest, but adding 1.5 * 2^23 leaves that integer in the low bits.
AOTC_INLINE I32 Round(F32 value) {
  __asm__("" : "+w"(value));  // Keeps the caller's multiplication from fusing with the addition.
  const float32x4_t magic = vdupq_n_f32(12582912.0F);
  return vqsubq_s32(vreinterpretq_s32_f32(vaddq_f32(value, magic)), vreinterpretq_s32_f32(magic));
}

#endif

// For runtime/kernels/conv/sparse.h: lane j of vector i becomes lane i of vector j.
AOTC_INLINE void TransposeSquare(F32 (&rows)[kLanes]) {
  const float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
  AOTC_UNROLL
  for (int i = 0; i < 2; ++i) {
    const float32x4x2_t pair = vzipq_f32(even.val[i], odd.val[i]);
    rows[2 * i] = pair.val[0];
    rows[2 * i + 1] = pair.val[1];
  }
}

inline constexpr int kWideDotDepth = 1;
AOTC_INLINE int16x4_t LoadWideWeights(const int8_t* from) {
  return vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(Load<int32_t>(from)))));
}
AOTC_INLINE int16x4_t BroadcastWide(const int16_t* from) { return vld1_dup_s16(from); }
AOTC_INLINE I32 WideDot(I32 sum, int16x4_t activations, int16x4_t weights) {
  return vmlal_s16(sum, activations, weights);
}

AOTC_INLINE I32 Widen(const int8_t* from) { return vmovl_s16(LoadWideWeights(from)); }

// Quarter `index` of the bytes. The quarters share half of this.
AOTC_INLINE I32 WidenQuarter(Bytes bytes, int index) {
  const int16x8_t half = vmovl_s8(index < 2 ? vget_low_s8(bytes) : vget_high_s8(bytes));
  return vmovl_s16(index % 2 == 0 ? vget_low_s16(half) : vget_high_s16(half));
}

// Eight values plus a zero point, saturated to int16.
AOTC_INLINE int16x8_t NarrowPair(I32 a, I32 b, int16x8_t zero_point) {
  return vqaddq_s16(vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)), zero_point);
}

AOTC_INLINE Bytes Narrow(I32 a, I32 b, I32 c, I32 d, int8_t zero_point) {
  const int16x8_t offset = vdupq_n_s16(zero_point);
  return vcombine_s8(vqmovn_s16(NarrowPair(a, b, offset)), vqmovn_s16(NarrowPair(c, d, offset)));
}

#if defined(AOTC_SIMD_NEON_DOT)

AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  return vdotq_s32(sum, vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(activations));
}

#else

// A tile shares the splitting of each operand into its low and high pairs.
AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  const auto low = [](I32 x) AOTC_INLINE_LAMBDA { return vreinterpret_s8_s16(vmovn_s32(x)); };
  const auto high = [](I32 x)
                        AOTC_INLINE_LAMBDA { return vreinterpret_s8_s16(vshrn_n_s32(x, 16)); };
  sum = vpadalq_s16(sum, vmull_s8(low(activations), low(weights)));
  return vpadalq_s16(sum, vmull_s8(high(activations), high(weights)));
}

#endif

// For runtime/kernels/fixed_point.h.
AOTC_INLINE I32 HighProduct(I32 a, I32 b) { return vqrdmulhq_s32(a, b); }
AOTC_INLINE I32 LowerHighProduct(I32 a, I32 b) { return vqdmulhq_s32(a, b); }

AOTC_INLINE I32 LoadWeights(const int8_t* from) { return vreinterpretq_s32_s8(vld1q_s8(from)); }
AOTC_INLINE I32 LoadStaged(const Staged* from) { return LoadWeights(from); }
AOTC_INLINE I32 BroadcastStaged(const Staged* from) { return vdupq_n_s32(Load<int32_t>(from)); }
AOTC_INLINE void StoreStaged(Staged* to, Bytes value) { vst1q_s8(to, value); }

AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) {
  vst4q_s8(to, (int8x16x4_t{{rows[0], rows[1], rows[2], rows[3]}}));
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_NEON_H_
