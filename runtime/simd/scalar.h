// The SIMD layer with one lane, in portable C++. runtime/simd/simd.h says what each primitive
// means.
#ifndef AOTC_RUNTIME_SIMD_SCALAR_H_
#define AOTC_RUNTIME_SIMD_SCALAR_H_

#include "runtime/core/base.h"
#include "runtime/simd/one_lane.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct Bytes {
  int8_t lane[4];
};

AOTC_INLINE Bytes Splat(int8_t value) { return {{value, value, value, value}}; }

template <typename Function>
AOTC_INLINE Bytes EachByte(Bytes a, Bytes b, Function function) {
  AOTC_UNROLL
  for (int i = 0; i < 4; ++i) a.lane[i] = static_cast<int8_t>(function(a.lane[i], b.lane[i]));
  return a;
}

AOTC_INLINE Bytes Min(Bytes a, Bytes b) { return EachByte(a, b, Lesser<int8_t>); }
AOTC_INLINE Bytes Max(Bytes a, Bytes b) { return EachByte(a, b, Greater<int8_t>); }
AOTC_INLINE Bytes operator^(Bytes a, Bytes b) {
  return EachByte(a, b, [](int8_t x, int8_t y) { return x ^ y; });
}

AOTC_INLINE I32 Round(F32 value) {
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits. The clamp between also keeps the
  // caller's multiplication from being fused with this addition.
  const float shifted = Greater(Lesser(value, 32767.0F), -32768.0F) + 12582912.0F;
  return Load<int32_t>(&shifted) - 0x4B400000;
}

AOTC_INLINE Bytes Narrow(I32 a, I32 b, I32 c, I32 d, int8_t zero_point) {
  const auto narrow = [zero_point](I32 value) {
    return static_cast<int8_t>(Greater<I32>(Lesser<I32>(value + zero_point, 127), -128));
  };
  return {{narrow(a), narrow(b), narrow(c), narrow(d)}};
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_SCALAR_H_
