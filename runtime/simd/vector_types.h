// The types and primitives that compiler vector extensions give on any CPU. A backend defines
// AOTC_SIMD_LANES and then includes this.
#ifndef AOTC_RUNTIME_SIMD_VECTOR_TYPES_H_
#define AOTC_RUNTIME_SIMD_VECTOR_TYPES_H_

#include "runtime/core/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kLanes = AOTC_SIMD_LANES;

using F32 = float __attribute__((vector_size(4 * kLanes)));
using I32 = int32_t __attribute__((vector_size(4 * kLanes)));
using Bytes = int8_t __attribute__((vector_size(4 * kLanes)));

template <typename To, typename From>
AOTC_INLINE To As(From value) {
  return reinterpret_cast<To>(value);
}

// Subtracting zero, unlike adding it, keeps the sign of -0.
AOTC_INLINE F32 Splat(float value) { return value - F32{}; }
AOTC_INLINE I32 Splat(int32_t value) { return value - I32{}; }
AOTC_INLINE Bytes Splat(int8_t value) { return value - Bytes{}; }

AOTC_INLINE Bytes Min(Bytes a, Bytes b) { return a < b ? a : b; }
AOTC_INLINE Bytes Max(Bytes a, Bytes b) { return a > b ? a : b; }
#if !defined(AOTC_HELIUM_FLOAT)  // There, gcc would convert one lane at a time.
AOTC_INLINE F32 ToFloat(I32 value) { return __builtin_convertvector(value, F32); }
AOTC_INLINE I32 Truncate(F32 value) { return __builtin_convertvector(value, I32); }
#endif

#if AOTC_SIMD_LANES < 16 && !defined(AOTC_SIMD_HELIUM)  // The others have masks for these.

// The first and the last Word of up to twice as many bytes, which may overlap.
template <typename Word>
AOTC_INLINE uint64_t LoadEnds(const char* from, int bytes) {
  const int last = bytes - static_cast<int>(sizeof(Word));
  return Load<Word>(from) | uint64_t{Load<Word>(from + last)} << 8 * last;
}

// From 1 to 16 bytes, and then zeros. They are joined in registers, because a load of the whole
// would wait long for the stores of its parts.
AOTC_INLINE auto LoadUpToSixteen(const void* source, int bytes) {
  using Halves = uint64_t __attribute__((vector_size(16)));
  const auto* from = static_cast<const char*>(source);
  if (bytes > 8) {
    return Halves{Load<uint64_t>(from), Load<uint64_t>(from + bytes - 8) >> 8 * (16 - bytes)};
  }
  return Halves{bytes == 8   ? Load<uint64_t>(from)
                : bytes >= 4 ? LoadEnds<uint32_t>(from, bytes)
                : bytes >= 2 ? LoadEnds<uint16_t>(from, bytes)
                             : Load<uint8_t>(from),
                0};
}

template <int kMostBytes, typename V>
AOTC_INLINE void StoreFirst(void* to, V value, int bytes) {
  if (__builtin_expect(bytes == kMostBytes, 1)) {
    __builtin_memcpy(to, &value, kMostBytes);
  } else {
    StoreByCopy(to, value, bytes);
  }
}
#endif

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_VECTOR_TYPES_H_
