// How pools and reductions combine one vector of channels. Each reducer has:
//
//   Element, Sum                    what it reads and writes, and what it keeps meanwhile
//   Sum Start() const
//   void Add(Sum&, const Element*, access) const
//   void Finish(const Sum&, int count, Element*, access) const
//   void Join(Sum&, const Sum&) const
//   Element Neutral() const         what fills the spare lanes along the last axis
//   void Merge(Sum&) const          folds all lanes into the first; needed along the last axis
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_REDUCERS_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_REDUCERS_H_

#include "runtime/kernels/fixed_point.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/simd.h"
#include "runtime/simd/vector_math.h"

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
    Join(sum, access.template Read<Sum>(from));
  }
  AOTC_INLINE void Join(Sum& sum, Sum other) const {
    sum = kLargest ? Max(other, sum) : Min(other, sum);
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

// In pairs, which do not wait for each other.
template <typename Access>
AOTC_INLINE F32 SumOfFour(const float* from, ptrdiff_t step, Access access) {
  const auto read = [&](int i) AOTC_INLINE_LAMBDA { return ReadFloats(from + i * step, access); };
  return Plus(Plus(read(0), read(1)), Plus(read(2), read(3)));
}

// For short sums. A division, unlike a product with the reciprocal, gives a mean exactly whenever
// f32 holds it and the sum. Pools have too many results for that.
enum class TotalKind { kSum, kMean, kQuickMean };

template <TotalKind kKind>
struct FloatTotal {
  using Element = float;
  using Sum = F32;

  AOTC_INLINE F32 Start() const { return F32{}; }
  template <typename Access>
  AOTC_INLINE void Add(F32& sum, const float* from, Access access) const {
    sum = Plus(sum, ReadFloats(from, access));
  }
  template <typename Access>
  AOTC_INLINE void AddFour(F32& sum, const float* from, ptrdiff_t step, Access access) const {
    sum = Plus(sum, SumOfFour(from, step, access));
  }
  template <typename Access>
  AOTC_INLINE void Finish(F32 sum, int count, float* to, Access access) const {
    if constexpr (kKind == TotalKind::kMean) sum = sum / static_cast<float>(count);
    if constexpr (kKind == TotalKind::kQuickMean) sum = sum * (1.0F / static_cast<float>(count));
    access.Write(to, sum);
  }
  float Neutral() const { return 0; }
  AOTC_INLINE void Join(F32& sum, F32 other) const { sum = Plus(sum, other); }
  AOTC_INLINE void Merge(F32& sum) const { sum = Splat(SumLanes<float>(sum)); }
};

// For long sums, whose rounding errors would all lean one way on a flat image. It adds up those
// errors too, so the mean of equal values is exactly that value.
template <bool kMean>
struct CompensatedTotal {
  using Element = float;
  struct Sum {
    F32 rounded;
    F32 error;
  };

  AOTC_INLINE Sum Start() const { return {F32{}, F32{}}; }
  template <typename Access>
  AOTC_INLINE void Add(Sum& sum, const float* from, Access access) const {
    Include(sum, ReadFloats(from, access));
  }
  // Pairs of equal values add exactly, so four can share the cost of one error.
  template <typename Access>
  AOTC_INLINE void AddFour(Sum& sum, const float* from, ptrdiff_t step, Access access) const {
    Include(sum, SumOfFour(from, step, access));
  }
  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int count, float* to, Access access) const {
    const F32 share = Splat(kMean ? 1.0F / static_cast<float>(count) : 1.0F);
    const F32 rough = Times(sum.rounded, share);
    F32 result = Plus(sum.rounded, sum.error);
    if constexpr (kMean) {
      // Five leading bits have an exact product with the count, which leaves a small remainder.
      const F32 lead = BitCast<F32>(BitCast<I32>(rough) & -(1 << 19));
      const F32 rest = Minus(sum.rounded, Times(lead, Splat(static_cast<float>(count))));
      result = Plus(lead, Times(Plus(rest, sum.error), share));
    }
    // The error of an infinite sum is NaN.
    access.Write(to, IsLess(Magnitude(result), Splat(kInfinity)) ? result : rough);
  }
  float Neutral() const { return 0; }
  AOTC_INLINE void Join(Sum& sum, const Sum& other) const {
    sum.error = Plus(sum.error, other.error);
    Include(sum, other.rounded);
  }
  AOTC_INLINE void Merge(Sum& sum) const {
    for (int half = kLanes / 2; half > 0; half /= 2) {
      const auto turned = [half](F32 lanes) AOTC_INLINE_LAMBDA {
        const F32 twice[] = {lanes, lanes};
        return Load<F32>(reinterpret_cast<const float*>(twice) + half);
      };
      Join(sum, {turned(sum.rounded), turned(sum.error)});
    }
  }

 private:
  // Knuth's two-sum.
  static AOTC_INLINE void Include(Sum& sum, F32 value) {
    const F32 before = sum.rounded;
    sum.rounded = Plus(before, value);
    const F32 taken = Minus(sum.rounded, before);
    const F32 lost = Plus(Minus(before, Minus(sum.rounded, taken)), Minus(value, taken));
    sum.error = Plus(sum.error, lost);
  }
};

template <typename Reducer>
inline constexpr bool kAddsFour = false;
template <TotalKind kKind>
inline constexpr bool kAddsFour<FloatTotal<kKind>> = kLanes > 1;
template <bool kMean>
inline constexpr bool kAddsFour<CompensatedTotal<kMean>> = true;

// Adds `count` vectors that lie `step` elements apart.
template <typename Reducer, typename Sum, typename T, typename Access>
AOTC_INLINE void AddEach(const Reducer& reducer, Sum& sum, const T* from, ptrdiff_t step, int count,
                         Access access) {
  int i = 0;
  if constexpr (kAddsFour<Reducer>) {
    for (; i + 4 <= count; i += 4) reducer.AddFour(sum, from + i * step, step, access);
  }
  for (; i < count; ++i) reducer.Add(sum, from + i * step, access);
}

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
  AOTC_INLINE void Join(Sum& sum, const Sum& other) const {
    AOTC_UNROLL
    for (int v = 0; v < 4; ++v) sum.quarter[v] += other.quarter[v];
  }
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
    access.Write(to, limits.Apply(access, [&](int v) AOTC_INLINE_LAMBDA {
      return Requantize(sum.quarter[v] - count * input_zero_point, Splat(scale));
    }));
  }
};

struct Int8FixedPointTotal : Int8Accumulator {
  int32_t input_zero_point;
  FixedPointScale scale;
  Int8Limits limits;

  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int count, int8_t* to, Access access) const {
    access.Write(to, limits.Apply(access, [&](int v) AOTC_INLINE_LAMBDA {
      return scale.ApplyToLanes(sum.quarter[v] - count * input_zero_point);
    }));
  }
};

// An average of stored values, with ties away from `origin`.
struct Int8Average : Int8Accumulator {
  int32_t origin;

  template <typename Access>
  AOTC_INLINE void Finish(const Sum& sum, int count, int8_t* to, Access access) const {
    const Int8Limits limits = {static_cast<int8_t>(origin), -128, 127};
    access.Write(to, limits.Apply(access, [&](int v) AOTC_INLINE_LAMBDA {
      const I32 total = sum.quarter[v] - count * origin;
      const I32 sign = total >> 31;
      const I32 dividend = (total ^ sign) - sign + count / 2;
      const I32 quotient = Quotient(dividend, count);
      return (quotient ^ sign) - sign;
    }));
  }

 private:
  static AOTC_INLINE I32 Quotient(I32 dividend, int32_t count) {
    if constexpr (kSoftFloat) return dividend / count;
    // The nearest quotient is the floor or one more, and the remainder tells which.
    const I32 nearest = Round(ToFloat(dividend) * (1.0F / static_cast<float>(count)));
    return nearest + ((dividend - nearest * count) >> 31);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_REDUCERS_H_
