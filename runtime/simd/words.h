// What a CPU's ordinary registers do well or badly. It matters most on microcontrollers.
#ifndef AOTC_RUNTIME_SIMD_WORDS_H_
#define AOTC_RUNTIME_SIMD_WORDS_H_

#include "runtime/core/base.h"

// Where floats would go through a library, or leave the vectors, integer kernels do without them.
#if (defined(__arm__) && !defined(__ARM_FP)) || (defined(__riscv) && !defined(__riscv_flen)) || \
    defined(__XTENSA_SOFT_FLOAT__) || (defined(AOTC_SIMD_HELIUM) && !(__ARM_FEATURE_MVE & 2))
#undef AOTC_SOFT_FLOAT
#define AOTC_SOFT_FLOAT
#endif

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

#if defined(AOTC_SOFT_FLOAT)
inline constexpr bool kSoftFloat = true;
#else
inline constexpr bool kSoftFloat = false;
#endif

#if defined(AOTC_SIMD_HELIUM)
inline constexpr bool kHelium = true;
#else
inline constexpr bool kHelium = false;
#endif

// Keeps the compiler from working a value out in another way, or from moving work across it.
template <typename T>
AOTC_INLINE void Pin(T& value) {
  __asm__ volatile("" : "+r"(value));
}

// For addresses that are multiples of 4. Some CPUs take any other a byte at a time.
template <typename V>
AOTC_INLINE V LoadAligned(const void* from) {
  return Load<V>(__builtin_assume_aligned(from, 4));
}

template <typename V>
AOTC_INLINE void StoreAligned(void* to, V value) {
  Store(__builtin_assume_aligned(to, 4), value);
}

struct __attribute__((may_alias)) FourWords {
  uint32_t word[4];
};

// These two decline, and do nothing, unless the addresses and the size are multiples of 4.
inline AOTC_NOINLINE bool CopyWords(void* to, const void* from, size_t bytes) {
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes) % 4 != 0)
    return false;
  auto* target = static_cast<FourWords*>(to);
  const auto* source = static_cast<const FourWords*>(from);
  for (const FourWords* stop = target + bytes / 16; target != stop; Pin(target))
    *target++ = *source++;
  for (size_t i = 0; i < bytes / 4 % 4; ++i) {
    target->word[i] = source->word[i];
    __asm__("");
  }
  return true;
}

inline AOTC_NOINLINE bool FillWords(void* to, uint32_t word, size_t bytes) {
  if ((reinterpret_cast<uintptr_t>(to) | bytes) % 4 != 0) return false;
  auto* target = static_cast<FourWords*>(to);
  for (const FourWords* stop = target + bytes / 16; target != stop; ++target, Pin(target)) {
    AOTC_UNROLL
    for (uint32_t& each : target->word) each = word;
  }
  for (size_t i = 0; i < bytes / 4 % 4; ++i) {
    target->word[i] = word;
    __asm__("");
  }
  return true;
}

AOTC_INLINE int64_t LongProduct(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)  // The library would multiply all 64 bits of each.
  const int32_t a_low = a & 0xFFFF, a_high = a >> 16, b_low = b & 0xFFFF, b_high = b >> 16;
  const uint32_t lowest = static_cast<uint32_t>(a_low) * static_cast<uint32_t>(b_low);
  const int32_t first = a_high * b_low + static_cast<int32_t>(lowest >> 16);
  const int32_t second = a_low * b_high + (first & 0xFFFF);
  const auto high = static_cast<uint32_t>(a_high * b_high + (first >> 16) + (second >> 16));
  return static_cast<int64_t>(uint64_t{high} << 32 |
                              static_cast<uint32_t>(a) * static_cast<uint32_t>(b));
#else
  return int64_t{a} * b;
#endif
}

// Takes value >> kShift to the range of T, which is int8_t or int16_t.
template <typename T, int kShift = 0>
AOTC_INLINE int32_t SaturateTo(int32_t value) {
#if defined(__ARM_FEATURE_SAT)
  if constexpr (kShift == 0) {
    __asm__("ssat %0, %2, %1" : "=r"(value) : "r"(value), "n"(8 * sizeof(T)) : "cc");
  } else {
    __asm__("ssat %0, %2, %1, asr %3"
            : "=r"(value)
            : "r"(value), "n"(8 * sizeof(T)), "n"(kShift)
            : "cc");
  }
  return value;
#else
  value >>= kShift;
  constexpr int32_t kHighest = (1 << (8 * sizeof(T) - 1)) - 1;
  const bool outside = static_cast<uint32_t>(value) + (kHighest + 1) > 2 * kHighest + 1;
  return __builtin_expect(outside, 0) ? (value >> 31) ^ kHighest : value;
#endif
}

// Ties to even, and saturated to int16. Adding 1.5 * 2^23 leaves the rounded integer in the low
// bits. The clamp between also keeps the caller's multiplication from being fused with that
// addition.
AOTC_INLINE int32_t RoundByAdding(float value) {
  const float shifted = Greater(Lesser(value, 32767.0F), -32768.0F) + 12582912.0F;
  return Load<int32_t>(&shifted) - 0x4B400000;
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_WORDS_H_
