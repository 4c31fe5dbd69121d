// What the backends with one lane share: all but Bytes and rounding.
#ifndef AOTC_RUNTIME_SIMD_ONE_LANE_H_
#define AOTC_RUNTIME_SIMD_ONE_LANE_H_

#include "runtime/core/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kLanes = 1;
inline constexpr int kDotDepth = 1;
inline constexpr bool kDotUnsigned = false;

using F32 = float;
using I32 = int32_t;
using Staged = int8_t;

template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
  V value = {};
  CopyFew<sizeof value>(&value, from, bytes);
  return value;
}

template <int kMostBytes, typename V>
AOTC_INLINE void StoreFirst(void* to, V value, int bytes) {
  if (bytes == kMostBytes) {
    __builtin_memcpy(to, &value, kMostBytes);
  } else {
    StoreByCopy(to, value, bytes);
  }
}

AOTC_INLINE F32 Splat(float value) { return value; }
AOTC_INLINE I32 Splat(int32_t value) { return value; }

AOTC_INLINE F32 Min(F32 a, F32 b) { return Lesser(a, b); }
AOTC_INLINE F32 Max(F32 a, F32 b) { return Greater(a, b); }
AOTC_INLINE bool AllLess(F32 a, F32 b) { return a < b; }
AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) { return a * b + sum; }
AOTC_INLINE F32 ToFloat(I32 value) { return static_cast<float>(value); }
AOTC_INLINE I32 Truncate(F32 value) { return static_cast<int32_t>(value); }

AOTC_INLINE I32 Widen(const int8_t* from) { return *from; }

AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  return static_cast<I32>(static_cast<uint32_t>(sum) +
                          static_cast<uint32_t>(activations * weights));
}
AOTC_INLINE I32 LoadWeights(const int8_t* from) { return *from; }
inline constexpr int kWideDotDepth = 1;
AOTC_INLINE I32 LoadWideWeights(const int8_t* from) { return *from; }
AOTC_INLINE I32 BroadcastWide(const int16_t* from) { return *from; }
AOTC_INLINE I32 WideDot(I32 sum, I32 activations, I32 weights) {
  return Dot(sum, activations, weights);
}
AOTC_INLINE I32 LoadStaged(const Staged* from) { return *from; }
AOTC_INLINE I32 BroadcastStaged(const Staged* from) { return *from; }

template <typename Bytes>
AOTC_INLINE void StoreStaged(Staged* to, Bytes value) {
  Store(to, value);
}

template <typename Bytes>
AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) {
  Store(to, rows[0]);
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_ONE_LANE_H_
