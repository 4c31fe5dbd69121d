// Reductions for the types that runtime/kernels/reduce/reducers.h has no vector code for. Each
// scalar reducer has:
//
//   Element, Total, Output                 what it reads, keeps and writes
//   kStart                                 a Total
//   Total Combine(Total, Element) const
//   Output Finish(Total, int count) const
//
// Under Lanewise, an Element can hold kStart too, and Combine is static and takes two Totals.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_SCALAR_REDUCERS_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_SCALAR_REDUCERS_H_

#include "runtime/kernels/fixed_point.h"
#include "runtime/kernels/integer_float.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename T, bool kLargest>
struct ScalarExtreme {
  using Element = T;
  using Total = T;
  using Output = T;
  static constexpr T kHighest = static_cast<T>(UINT64_MAX >> (64 - 8 * sizeof(T) + (T(-1) < 0)));
  static constexpr T kStart = kLargest ? static_cast<T>(~kHighest) : kHighest;

  static AOTC_INLINE T Combine(T a, T b) { return kLargest ? Greater(a, b) : Lesser(a, b); }
  AOTC_INLINE T Finish(T total, int /*count*/) const { return total; }
};

// For integers, Wide is unsigned, so that they wrap.
template <typename T, typename Wide, bool kProduct>
struct ScalarTotal {
  using Element = T;
  using Total = Wide;
  using Output = T;
  static constexpr Wide kStart = kProduct ? 1 : 0;

  static AOTC_INLINE Wide Combine(Wide a, Wide b) { return kProduct ? a * b : a + b; }
  AOTC_INLINE T Finish(Wide total, int /*count*/) const { return static_cast<T>(total); }
};

template <typename T>
using LongSum = ScalarTotal<T, uint64_t, false>;

// Rounds toward zero.
template <typename T>
struct ScalarIntegerMean : LongSum<T> {
  AOTC_INLINE T Finish(uint64_t total, int count) const {
    return static_cast<T>(static_cast<int64_t>(total) / count);
  }
};

// A quantized sum or mean.
template <typename T, typename Out>
struct ScalarQuantized : LongSum<T> {
  using Output = Out;
  int32_t input_zero_point;
  float scale;
  StepRounding rounding;

  AOTC_INLINE Out Finish(uint64_t total, int count) const {
    const int64_t centered = static_cast<int64_t>(total) - int64_t{count} * input_zero_point;
    return static_cast<Out>(rounding(static_cast<float>(centered) * scale));
  }
};

template <typename T, typename Out>
struct ScalarFixedPointTotal : ScalarTotal<T, uint32_t, false> {
  using Output = Out;
  int32_t input_zero_point;
  FixedPointScale scale;
  StepRounding limits;

  AOTC_INLINE Out Finish(uint32_t total, int count) const {
    const auto centered = static_cast<int32_t>(total - Unsigned(count) * input_zero_point);
    return static_cast<Out>(Greater<int64_t>(
        Lesser<int64_t>(scale.Apply(centered) + limits.zero_point, limits.max), limits.min));
  }
};

template <typename T, typename Out>
struct ScalarQuantizedProduct {
  using Element = T;
  using Output = Out;
  struct Total {
    IntegerFloat size;
    bool negative;
  };
  static constexpr Total kStart = {IntegerFloat::One(), false};
  int32_t zero_point;
  float scale;
  float inverse;  // Of the result's scale.
  StepRounding rounding;

  AOTC_INLINE Total Combine(Total total, T stored) const {
    const int32_t steps = stored - zero_point;
    const IntegerFloat term = IntegerFloat::Of(Greater(steps, -steps)) * IntegerFloat::Of(scale);
    return {total.size * term, total.negative != (steps < 0)};
  }
  AOTC_INLINE Out Finish(Total total, int /*count*/) const {
    return static_cast<Out>(
        (total.size * IntegerFloat::Of(inverse)).Stored(total.negative, rounding));
  }
};

// An average of stored values, with ties away from `origin`.
template <typename T>
struct ScalarAverage : LongSum<T> {
  int32_t origin;

  AOTC_INLINE T Finish(uint64_t total, int count) const {
    const int64_t centered = static_cast<int64_t>(total) - int64_t{count} * origin;
    return static_cast<T>((centered + (centered < 0 ? -count : count) / 2) / count + origin);
  }
};

// A scalar reducer that keeps its type, of up to 32 bits, as a reducer. The loops have a fixed
// length, which lets the compiler vectorize them.
template <typename ScalarReducer>
struct Lanewise {
  using Element = typename ScalarReducer::Element;
  using Total = typename ScalarReducer::Total;
  static constexpr int kCount = kVectorBytes / sizeof(Element);
  struct Sum {
    Total lane[kCount];
  };
  ScalarReducer scalar;

  AOTC_INLINE Sum Start() const {
    Sum sum;
    for (Total& lane : sum.lane) lane = ScalarReducer::kStart;
    return sum;
  }
  template <typename Access>
  AOTC_INLINE void Add(Sum& sum, const Element* from, Access access) const {
    Element values[kCount];
    Store(values, access.template Read<I32>(from));
    for (int i = 0; i < kCount; ++i) {
      sum.lane[i] = ScalarReducer::Combine(sum.lane[i], static_cast<Total>(values[i]));
    }
  }
  AOTC_INLINE void Finish(const Sum& sum, int count, Element* to, WholeVector /*access*/) const {
    for (int i = 0; i < kCount; ++i) to[i] = scalar.Finish(sum.lane[i], count);
  }
  AOTC_INLINE void Finish(const Sum& sum, int count, Element* to, PartVector access) const {
    const int used = Lesser<int>(access.bytes / sizeof(Element), kCount);
    for (int i = 0; i < used; ++i) to[i] = scalar.Finish(sum.lane[i], count);
  }
  Element Neutral() const { return static_cast<Element>(ScalarReducer::kStart); }
  AOTC_INLINE void Merge(Sum& sum) const {
    Total total = ScalarReducer::kStart;
    for (const Total lane : sum.lane) total = ScalarReducer::Combine(total, lane);
    sum.lane[0] = total;
  }
};

template <typename ScalarReducer>
struct ScalarReduceParams {
  int32_t extent;
  int32_t inner;
  ScalarReducer scalar;
};

// For any other scalar reducer: dense [rows, extent, inner] to [rows, inner].
template <typename ScalarReducer>
AOTC_NOINLINE void ReduceScalars(const ScalarReduceParams<ScalarReducer>& params,
                                 const typename ScalarReducer::Element* input,
                                 typename ScalarReducer::Output* output, int begin, int end) {
  using Total = typename ScalarReducer::Total;
  const ptrdiff_t inner = params.inner;
  for (ptrdiff_t row = begin; row < end; ++row) {
    const auto* from = Advance(input, row * params.extent * inner);
    for (ptrdiff_t i = 0; i < inner; ++i) {
      Total total = ScalarReducer::kStart;
      for (int j = 0; j < params.extent; ++j)
        total = params.scalar.Combine(total, from[j * inner + i]);
      *Advance(output, row * inner + i) = params.scalar.Finish(total, params.extent);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_SCALAR_REDUCERS_H_
