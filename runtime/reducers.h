// How pools and reductions combine one vector of channels. Each reducer has:
//
//   Element, Sum                    what it reads and writes, and what it keeps meanwhile
//   Sum Start() const
//   void Add(Sum&, const Element*, access) const
//   void Finish(const Sum&, int count, Element*, access) const
//   void Merge(Sum&) const          folds all lanes into the first; needed along the last axis
#ifndef AOTC_RUNTIME_REDUCERS_H_
#define AOTC_RUNTIME_REDUCERS_H_

#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename T, bool kLargest>
struct Extreme {
  using Element = T;
  using Sum = decltype(Splat(T{}));

  static constexpr T kLoser = sizeof(T) == 1 ? static_cast<T>(kLargest ? -128 : 127)
                                             : static_cast<T>(kLargest ? -kInfinity : kInfinity);

  AOTC_INLINE Sum Start() const { return Splat(kLoser); }
  template <typename Access>
  AOTC_INLINE void Add(Sum& sum, const T* from, Access access) const {
    const Sum value = access.template Read<Sum>(from);
    sum = kLargest ? Max(value, sum) : Min(value, sum);
  }
  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int /*count*/, T* to, Access access) const {
    access.Write(to, sum);
  }
  T Neutral() const { return kLoser; }
  AOTC_INLINE void Merge(Sum& sum) const {
    T lanes[sizeof sum / sizeof(T)];
    Store(lanes, sum);
    T best = kLoser;
    for (const T lane : lanes) best = kLargest ? Greater(lane, best) : Lesser(lane, best);
    sum = Splat(best);
  }
};

template <bool kMean>
struct FloatTotal {
  using Element = float;
  using Sum = F32;

  AOTC_INLINE F32 Start() const { return F32{}; }
  template <typename Access>
  AOTC_INLINE void Add(F32& sum, const float* from, Access access) const {
    sum = Plus(sum, ReadFloats(from, access));
  }
  template <typename Access>
  AOTC_INLINE void Finish(F32 sum, int count, float* to, Access access) const {
    access.Write(to, kMean ? sum * (1.0F / static_cast<float>(count)) : sum);
  }
  float Neutral() const { return 0; }
  AOTC_INLINE void Merge(F32& sum) const { sum = Splat(SumLanes<float>(sum)); }
};

// Adds up stored values.
struct Int8Accumulator {
  using Element = int8_t;
  struct Sum {
    I32 quarter[4];
  };

  AOTC_INLINE Sum Start() const { return {}; }
  template <typename Access>
  AOTC_INLINE void Add(Sum& sum, const int8_t* from, Access access) const {
    const ByteSource source(from, access);
    AOTC_UNROLL
    for (int v = 0; v < 4; ++v) sum.quarter[v] += source.Quarter(v);
  }
  int8_t Neutral() const { return 0; }
  AOTC_INLINE void Merge(Sum& sum) const {
    sum.quarter[0] =
        Splat(SumLanes<int32_t>(sum.quarter[0] + sum.quarter[1] + sum.quarter[2] + sum.quarter[3]));
  }
};

// A quantized sum or mean.
struct Int8Total : Int8Accumulator {
  int32_t input_zero_point;
  float scale;
  Int8Limits limits;

  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int count, int8_t* to, Access access) const {
    access.Write(to, limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
      return Requantize(sum.quarter[v] - count * input_zero_point, Splat(scale));
    }));
  }
};

// An average of stored values, with ties away from `origin`.
struct Int8Average : Int8Accumulator {
  int32_t origin;

  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int count, int8_t* to, Access access) const {
    const float inverse = 1.0F / static_cast<float>(count);
    const Int8Limits limits = {static_cast<int8_t>(origin), -128, 127};
    access.Write(to, limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
      const I32 total = sum.quarter[v] - count * origin;
      const I32 sign = total >> 31;
      const I32 dividend = (total ^ sign) - sign + count / 2;
      // The nearest quotient is the floor or one more, and the remainder tells which.
      I32 quotient = Round(ToFloat(dividend) * inverse);
      quotient += (dividend - quotient * count) >> 31;
      return (quotient ^ sign) - sign;
    }));
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_REDUCERS_H_
