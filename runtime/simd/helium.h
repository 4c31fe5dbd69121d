// The SIMD layer for Helium, with or without its float half. runtime/simd/simd.h says what each
// primitive means.
//
// gcc 12 turns a constant lane predicate into all ones, and its assembler encodes VQSHRN and
// VQSHRUN as their rounding forms. So its predicates are made in assembly, and nothing uses those
// two. It also compares F32 one lane at a time, and may then keep only the first lane's answer.
#ifndef AOTC_RUNTIME_SIMD_HELIUM_H_
#define AOTC_RUNTIME_SIMD_HELIUM_H_

#include <arm_mve.h>

#define AOTC_SIMD_LANES 4
#if __ARM_FEATURE_MVE & 2
#define AOTC_HELIUM_FLOAT
#endif

#include "runtime/core/base.h"
#include "runtime/simd/vector_types.h"
#include "runtime/simd/words.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kDotDepth = 1;
inline constexpr int kWideDotDepth = 1;
inline constexpr bool kDotUnsigned = false;
using Staged = int8_t;

// To gcc, the intrinsics' types are not those of its vector extensions.
AOTC_INLINE int32x4_t Native(I32 value) { return As<int32x4_t>(value); }

template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
#if defined(__clang__)
  const int8x16_t value = vldrbq_z_s8(static_cast<const int8_t*>(from), vctp8q(bytes));
#else
  int8x16_t value;
  __asm__("vctp.8 %2\n\tvpst\n\tvldrbt.u8 %q0, [%1]"
          : "=w"(value)
          : "r"(from), "r"(bytes)
          : "memory", "p0");
#endif
  return Load<V>(&value);
}

template <int kMostBytes, typename V>
AOTC_INLINE void StoreFirst(void* to, V value, int bytes) {
#if defined(__clang__)
  vstrbq_p_s8(static_cast<int8_t*>(to), Load<int8x16_t>(&value), vctp8q(bytes));
#else
  __asm__ volatile("vctp.8 %2\n\tvpst\n\tvstrbt.8 %q0, [%1]"
                   :
                   : "w"(Load<int8x16_t>(&value)), "r"(to), "r"(bytes)
                   : "memory", "p0");
#endif
}

// Forwards, in three instructions a vector.
AOTC_INLINE void CopyVectors(void* to, const void* from, int bytes) {
  __asm__ volatile(
      "wlstp.8 lr, %2, 2f\n1: vldrb.u8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 1b\n2:"
      : "+r"(to), "+r"(from)
      : "r"(bytes)
      : "q0", "lr", "memory");
}

// From the end, for a multiple of 16 bytes.
AOTC_INLINE void CopyVectorsBackwards(char* to, const char* from, int bytes) {
  to += bytes, from += bytes;
  __asm__ volatile(
      "wls lr, %2, 2f\n1: vldrb.u8 q0, [%1, #-16]!\n vstrb.8 q0, [%0, #-16]!\n le lr, 1b\n2:"
      : "+r"(to), "+r"(from)
      : "r"(bytes >> 4)
      : "q0", "lr", "memory");
}

#if defined(AOTC_HELIUM_FLOAT)

AOTC_INLINE float32x4_t Native(F32 value) { return As<float32x4_t>(value); }

// These give the other value if one is NaN.
AOTC_INLINE F32 Min(F32 a, F32 b) { return As<F32>(vminnmq_f32(Native(a), Native(b))); }
AOTC_INLINE F32 Max(F32 a, F32 b) { return As<F32>(vmaxnmq_f32(Native(a), Native(b))); }
AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) {
  return As<F32>(vfmaq_f32(Native(sum), Native(a), Native(b)));
}
// With one operand in an ordinary register, which gcc would copy to a vector first.
AOTC_INLINE F32 MulAddBits(uint32_t bits, F32 weights, F32 sum) {
  __asm__("vfma.f32 %q0, %q1, %2" : "+w"(sum) : "w"(weights), "r"(bits));
  return sum;
}
AOTC_INLINE F32 ToFloat(I32 value) { return As<F32>(vcvtq_f32_s32(Native(value))); }
AOTC_INLINE I32 Truncate(F32 value) { return As<I32>(vcvtq_s32_f32(Native(value))); }
AOTC_INLINE I32 Round(F32 value) { return As<I32>(vcvtnq_s32_f32(Native(value))); }
// Helium's "less" also holds for NaN, so these ask for "greater". Clang would turn that round if it
// saw a constant or the same value twice.
AOTC_INLINE float32x4_t Opaque(F32 value) {
  float32x4_t opaque = Native(value);
  __asm__("" : "+w"(opaque));
  return opaque;
}
AOTC_INLINE bool AllLess(F32 a, F32 b) { return vcmpgtq_f32(Opaque(b), Native(a)) == 0xFFFF; }
AOTC_INLINE I32 MaskOf(mve_pred16_t holds) {
  return As<I32>(vpselq_s32(vdupq_n_s32(-1), vdupq_n_s32(0), holds));
}
AOTC_INLINE I32 IsLess(F32 a, F32 b) { return MaskOf(vcmpgtq_f32(Opaque(b), Native(a))); }
AOTC_INLINE I32 IsAtMost(F32 a, F32 b) { return MaskOf(vcmpgeq_f32(Opaque(b), Native(a))); }
AOTC_INLINE I32 IsEqual(F32 a, F32 b) { return MaskOf(vcmpeqq_f32(Opaque(b), Native(a))); }

#else

AOTC_INLINE I32 MaskOf(bool a, bool b, bool c, bool d) { return -I32{a, b, c, d}; }
AOTC_INLINE I32 IsLess(F32 a, F32 b) {
  return MaskOf(a[0] < b[0], a[1] < b[1], a[2] < b[2], a[3] < b[3]);
}
AOTC_INLINE I32 IsAtMost(F32 a, F32 b) {
  return MaskOf(a[0] <= b[0], a[1] <= b[1], a[2] <= b[2], a[3] <= b[3]);
}
AOTC_INLINE I32 IsEqual(F32 a, F32 b) {
  return MaskOf(a[0] == b[0], a[1] == b[1], a[2] == b[2], a[3] == b[3]);
}
AOTC_INLINE F32 Min(F32 a, F32 b) { return IsLess(a, b) ? a : b; }
AOTC_INLINE F32 Max(F32 a, F32 b) { return IsLess(b, a) ? a : b; }
AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) { return a * b + sum; }
AOTC_INLINE I32 Round(F32 value) {
  return I32{RoundByAdding(value[0]), RoundByAdding(value[1]), RoundByAdding(value[2]),
             RoundByAdding(value[3])};
}
AOTC_INLINE bool AllLess(F32 a, F32 b) {
  return a[0] < b[0] && a[1] < b[1] && a[2] < b[2] && a[3] < b[3];
}

#endif

AOTC_INLINE F32 Lesser(F32 a, F32 b) { return IsLess(a, b) ? a : b; }
AOTC_INLINE F32 Greater(F32 a, F32 b) { return IsLess(b, a) ? a : b; }

AOTC_INLINE I32 Widen(const int8_t* from) { return As<I32>(vldrbq_s32(from)); }
AOTC_INLINE I32 Widen(const int16_t* from) { return As<I32>(vldrhq_s32(from)); }
// The low bits of each lane.
AOTC_INLINE void StoreNarrowed(int8_t* to, I32 value) { vstrbq_s32(to, Native(value)); }
AOTC_INLINE void StoreNarrowed(int16_t* to, I32 value) { vstrhq_s32(to, Native(value)); }

// The same for the first few lanes of bytes.
AOTC_INLINE I32 WidenFirst(const int8_t* from, int lanes) {
#if defined(__clang__)
  return As<I32>(vldrbq_z_s32(from, vctp32q(lanes)));
#else
  I32 value;
  __asm__("vctp.32 %2\n\tvpst\n\tvldrbt.s32 %q0, [%1]"
          : "=w"(value)
          : "l"(from), "r"(lanes)
          : "memory", "p0");
  return value;
#endif
}
AOTC_INLINE void StoreFirstNarrowed(void* to, I32 value, int lanes) {
#if defined(__clang__)
  vstrbq_p_s32(static_cast<int8_t*>(to), Native(value), vctp32q(lanes));
#else
  __asm__ volatile("vctp.32 %2\n\tvpst\n\tvstrbt.32 %q0, [%1]"
                   :
                   : "w"(value), "l"(to), "r"(lanes)
                   : "memory", "p0");
#endif
}

// No instruction packs lanes in their order, but a store does.
AOTC_INLINE Bytes Narrow(I32 a, I32 b, I32 c, I32 d, int8_t zero_point) {
  int8_t bytes[16];
  const auto store = [&](int index, I32 value) AOTC_INLINE_LAMBDA {
    const int32x4_t sum = vqaddq_n_s32(Native(value), zero_point);
    const int16x8_t half = vqmovnbq_s32(As<int16x8_t>(sum), sum);
    StoreNarrowed(bytes + 4 * index, As<I32>(vqmovnbq_s16(As<int8x16_t>(half), half)));
  };
  store(0, a), store(1, b), store(2, c), store(3, d);
  return As<Bytes>(vldrbq_s8(bytes));
}

// For runtime/kernels/fixed_point.h.
AOTC_INLINE I32 HighProduct(I32 a, I32 b) { return As<I32>(vqrdmulhq_s32(Native(a), Native(b))); }
AOTC_INLINE I32 LowerHighProduct(I32 a, I32 b) {
  return As<I32>(vqdmulhq_s32(Native(a), Native(b)));
}
AOTC_INLINE I32 ShiftToNearest(I32 x, I32 bits) {
  return As<I32>(vrshlq_s32(Native(x), Native(-bits)));
}
AOTC_INLINE I32 ShiftToNearest(I32 x, int32_t bits) {
  return As<I32>(vrshlq_n_s32(Native(x), -bits));
}

// Helium's own dot products end in ordinary registers. Kernels for any CPU take one product a lane.
AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  return As<I32>(As<uint32x4_t>(sum) + As<uint32x4_t>(activations * weights));
}
AOTC_INLINE I32 WideDot(I32 sum, I32 activations, I32 weights) {
  return Dot(sum, activations, weights);
}
AOTC_INLINE I32 LoadWeights(const int8_t* from) { return Widen(from); }
AOTC_INLINE I32 LoadWideWeights(const int8_t* from) { return Widen(from); }
AOTC_INLINE I32 BroadcastWide(const int16_t* from) { return Splat(int32_t{*from}); }
AOTC_INLINE I32 LoadStaged(const Staged* from) { return Widen(from); }
AOTC_INLINE I32 BroadcastStaged(const Staged* from) { return Splat(int32_t{*from}); }
AOTC_INLINE void StoreStaged(Staged* to, Bytes value) { Store(to, value); }
AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) { Store(to, rows[0]); }

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_HELIUM_H_
