// How Helium's engines bring steps down to int8. It narrows to alternate lanes, and saturates as
// it does.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_HELIUM_NARROWING_H_
#define AOTC_RUNTIME_KERNELS_ARCH_HELIUM_NARROWING_H_

#include "runtime/kernels/micro/finish.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Halves the lanes of two vectors, and alternates them. gcc's intrinsics would copy the first.
template <int kBits>
AOTC_INLINE I32 Alternated(I32 even, I32 odd) {
  __asm__("vqmovnb.s%c2 %q0, %q0\n vqmovnt.s%c2 %q0, %q1" : "+&w"(even) : "w"(odd), "n"(kBits));
  return even;
}

// The same for estimates, which it rounds to steps.
AOTC_INLINE I32 AlternatedEstimates(I32 even, I32 odd) {
  __asm__("vqrshrnb.s32 %q0, %q0, #16\n vqrshrnt.s32 %q0, %q1, #16" : "+&w"(even) : "w"(odd));
  return even;
}

// For lanes of 16 bits.
AOTC_INLINE I32 PlusZeroPoint(I32 steps, const StepRounding& limits) {
  return As<I32>(vqaddq_n_s16(As<int16x8_t>(steps), static_cast<int16_t>(limits.zero_point)));
}

template <Clamping kClamping>
AOTC_INLINE Bytes ClampedBytes(I32 bytes, const StepRounding& limits) {
  if (kClamping != Clamping::kAny) return As<Bytes>(bytes);
  return Max(Min(As<Bytes>(bytes), Splat(static_cast<int8_t>(limits.max))),
             Splat(static_cast<int8_t>(limits.min)));
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_HELIUM_NARROWING_H_
