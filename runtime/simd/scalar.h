// The SIMD layer with one lane, in portable C++. runtime/simd.h says what each primitive means.
#ifndef AOTC_RUNTIME_SIMD_SCALAR_H_
#define AOTC_RUNTIME_SIMD_SCALAR_H_

#include "runtime/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kLanes = 1;
inline constexpr int kDotDepth = 1;
inline constexpr bool kDotUnsigned = false;

using F32 = float;
using I32 = int32_t;
using Staged = int8_t;
struct Bytes {
  int8_t lane[4];
};

template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
  return LoadByCopy<V>(from, bytes);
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
AOTC_INLINE Bytes Splat(int8_t value) { return {{value, value, value, value}}; }

template <typename Function>
AOTC_INLINE Bytes EachByte(Bytes a, Bytes b, Function function) {
  AOTC_UNROLL
  for (int i = 0; i < 4; ++i) a.lane[i] = static_cast<int8_t>(function(a.lane[i], b.lane[i]));
  return a;
}

AOTC_INLINE F32 Min(F32 a, F32 b) { return Lesser(a, b); }
AOTC_INLINE F32 Max(F32 a, F32 b) { return Greater(a, b); }
AOTC_INLINE Bytes Min(Bytes a, Bytes b) { return EachByte(a, b, Lesser<int8_t>); }
AOTC_INLINE Bytes Max(Bytes a, Bytes b) { return EachByte(a, b, Greater<int8_t>); }
AOTC_INLINE Bytes operator^(Bytes a, Bytes b) {
  return EachByte(a, b, [](int8_t x, int8_t y) { return x ^ y; });
}

AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) { return a * b + sum; }
AOTC_INLINE F32 ToFloat(I32 value) { return static_cast<float>(value); }
AOTC_INLINE I32 Truncate(F32 value) { return static_cast<int32_t>(value); }

AOTC_INLINE I32 Round(F32 value) {
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits. The clamp between also keeps the
  // caller's multiplication from being fused with this addition.
  const float shifted = Greater(Lesser(value, 32767.0F), -32768.0F) + 12582912.0F;
  return Load<int32_t>(&shifted) - 0x4B400000;
}

AOTC_INLINE I32 Widen(const int8_t* from) { return *from; }

AOTC_INLINE Bytes Narrow(I32 a, I32 b, I32 c, I32 d, int8_t zero_point) {
  const auto narrow = [zero_point](I32 value) {
    return static_cast<int8_t>(Greater<I32>(Lesser<I32>(value + zero_point, 127), -128));
  };
  return {{narrow(a), narrow(b), narrow(c), narrow(d)}};
}

AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  return static_cast<I32>(static_cast<uint32_t>(sum) +
                          static_cast<uint32_t>(activations * weights));
}
AOTC_INLINE I32 LoadWeights(const int8_t* from) { return *from; }
AOTC_INLINE I32 LoadStaged(const Staged* from) { return *from; }
AOTC_INLINE I32 BroadcastStaged(const Staged* from) { return *from; }
AOTC_INLINE void StoreStaged(Staged* to, Bytes value) { Store(to, value); }
AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) { Store(to, rows[0]); }

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_SCALAR_H_
