// Running sums over dense rows.
#ifndef AOTC_RUNTIME_KERNELS_SEQUENCE_RUNNING_SUM_H_
#define AOTC_RUNTIME_KERNELS_SEQUENCE_RUNNING_SUM_H_

#include "runtime/kernels/integer_float.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Each row is [extent, inner].
struct CumSumParams {
  int32_t extent;
  int32_t inner;
};

// T is float, or unsigned so that it wraps.
template <typename T>
AOTC_NOINLINE void CumSum(const CumSumParams& params, const T* input, T* output, int begin,
                          int end) {
  constexpr int kBlock = 8;  // A fixed length, which lets the compiler vectorize.
  const ptrdiff_t inner = params.inner;
  const ptrdiff_t size = params.extent * inner;
  for (ptrdiff_t row = begin; row < end; ++row) {
    const T* from = Advance(input, row * size);
    T* to = Advance(output, row * size);
    if (inner < kBlock) {  // Sums stay in a register, since a load would wait for the last store.
      for (ptrdiff_t first = 0; first < inner; ++first) {
        T sum = to[first] = from[first];
        for (ptrdiff_t i = first + inner; i < size; i += inner) to[i] = sum += from[i];
      }
      continue;
    }
    ptrdiff_t i = 0;
    for (; i < inner; ++i) to[i] = from[i];
    for (; i + kBlock <= size; i += kBlock) {
      T sums[kBlock];
      for (int j = 0; j < kBlock; ++j) sums[j] = to[i - inner + j] + from[i + j];
      __builtin_memcpy(to + i, sums, sizeof sums);
    }
    for (; i < size; ++i) to[i] = to[i - inner] + from[i];
  }
}

struct QuantizedCumSumParams {
  CumSumParams row;
  int32_t zero_point;
  float scale;    // From 1 to 2.
  float inverse;  // Takes a sum to the result's steps.
  StepRounding rounding;
};

// Keeps the 24 bits that a float has, with ties to even.
inline AOTC_NOINLINE int64_t RoundAsFloat(int64_t x) {
  const int excess = 40 - __builtin_clzll((x < 0 ? -x : x) | 1);
  if (excess <= 0) return x;
  const int64_t unit = int64_t{1} << excess;
  return (x + (unit / 2 - 1) + ((x & unit) != 0)) & -unit;
}

// Adds real values as floats. Without an FPU, they are whole numbers of 2^-23.
template <typename In, typename Out>
AOTC_NOINLINE void QuantizedCumSum(const QuantizedCumSumParams& params, const In* input,
                                   Out* output, int begin, int end) {
  const QuantizedCumSumParams p = params;
  const ptrdiff_t inner = p.row.inner;
  const ptrdiff_t size = p.row.extent * inner;
  for (ptrdiff_t row = begin; row < end; ++row) {
    const In* from = Advance(input, row * size);
    Out* to = Advance(output, row * size);
    for (ptrdiff_t first = 0; first < inner; ++first) {
      if constexpr (kSoftFloat) {
        const int32_t scale = LoadAligned<int32_t>(&p.scale) - (126 << 23);
        int64_t sum = 0;
        for (ptrdiff_t i = first; i < size; i += inner) {
          sum = RoundAsFloat(sum + RoundAsFloat(LongProduct(from[i] - p.zero_point, scale)));
          const IntegerFloat real = IntegerFloat::OfRounded(sum < 0 ? -sum : sum, -23);
          to[i] =
              static_cast<Out>((real * IntegerFloat::Of(p.inverse)).Stored(sum < 0, p.rounding));
        }
      } else {
        float sum = 0;
        for (ptrdiff_t i = first; i < size; i += inner) {
          sum = Plus(sum, Times(static_cast<float>(from[i] - p.zero_point), p.scale));
          to[i] = static_cast<Out>(p.rounding(Times(sum, p.inverse)));
        }
      }
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_SEQUENCE_RUNNING_SUM_H_
