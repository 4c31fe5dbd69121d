// Softmax over dense rows of 8- and 16-bit values, by tables.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_QUANTIZED_SOFTMAX_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_QUANTIZED_SOFTMAX_H_

#include "runtime/kernels/fixed_point.h"
#include "runtime/kernels/integer_float.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct Int8SoftmaxParams {
  int32_t depth;
  float output_scale;
  StepRounding rounding;
};

// `table` holds the exponentials of -255 to 0 steps. Gives them by stored value, for one row.
AOTC_INLINE const int32_t* ExponentialsFor(const int8_t* row, int depth, const int32_t* table) {
  return table + 255 - LargestOf(row, depth);
}

AOTC_INLINE float ScaleOfShares(int32_t sum, const Int8SoftmaxParams& params) {
  return Lesser(1 / (static_cast<float>(sum) * params.output_scale), 0x1p17F);
}

// kDepth is that of the params, if the loops are short enough to unroll, and otherwise 0.
template <int kDepth, typename Output>
AOTC_NOINLINE void Int8Softmax(const Int8SoftmaxParams& shared, const int8_t* input,
                               const int32_t* table, Output* output, int begin, int end) {
  const Int8SoftmaxParams params = shared;  // A local copy, which no store can alias.
  const int depth = kDepth > 0 ? kDepth : params.depth;
  for (ptrdiff_t y = begin; y < end; ++y) {
    const int8_t* row = Advance(input, y * depth);
    Output* to = Advance(output, y * depth);
    const int32_t* exps = ExponentialsFor(row, depth, table);
    int32_t sum = 0;
    for (int i = 0; i < depth; ++i) sum += exps[row[i]];
    if constexpr (kSoftFloat) {
      const IntegerFloat share =
          (IntegerFloat::Of(sum) * IntegerFloat::Of(params.output_scale)).Reciprocal();
      for (int i = 0; i < depth; ++i) {
        const IntegerFloat steps = IntegerFloat::Of(exps[row[i]]) * share;
        to[i] = static_cast<Output>(steps.Stored(/*negative=*/false, params.rounding));
      }
      continue;
    }
    const float scale = ScaleOfShares(sum, params);
    for (int i = 0; i < depth; ++i) {
      to[i] = static_cast<Output>(params.rounding(static_cast<float>(exps[row[i]]) * scale));
    }
  }
}

// Two classes' shares depend only on their difference. `pairs` has them for each, with 0 at `zero`.
template <typename Output>
AOTC_NOINLINE void Int8SoftmaxOfPairs(int32_t zero, const int8_t* input, const Output* pairs,
                                      Output* output, int begin, int end) {
  for (ptrdiff_t i = ptrdiff_t{2} * begin; i < ptrdiff_t{2} * end; i += 2) {
    const ptrdiff_t index = zero + *Advance(input, i) - *Advance(input, i + 1);
    __builtin_memcpy(Advance(output, i), pairs + 2 * index, 2 * sizeof(Output));
  }
}

// Writes a row's exponentials, and zeros up to a whole vector.
AOTC_INLINE void ListShares(const int8_t* row, int depth, const int32_t* table, int32_t* shares) {
  const int32_t* exps = ExponentialsFor(row, depth, table);
  Store(shares + (depth - 1) / kLanes * kLanes, I32{});
  ForEachOverlappingVector<float>(depth, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    AOTC_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane == LaneCount(access)) break;
      shares[i + lane] = exps[row[i + lane]];
      ForgetMemory();  // Compilers would join the values in a vector, which takes longer.
    }
  });
}

template <typename Output>
AOTC_INLINE void ScaleShares(const int32_t* shares, int depth, const Int8SoftmaxParams& params,
                             Output* output) {
  I32 sums = {};
  for (int i = 0; i < depth; i += kLanes) sums += Load<I32>(shares + i);
  const F32 scale = Splat(ScaleOfShares(SumLanes<int32_t>(sums), params));
  const auto steps = [&](ptrdiff_t i) AOTC_INLINE_LAMBDA {
    return Times(ToFloat(Load<I32>(shares + i)), scale);
  };
  if constexpr (kSame<Output, int8_t>) {
    const StepRounding& rounding = params.rounding;
    const Int8Limits limits = {static_cast<int8_t>(rounding.zero_point),
                               static_cast<int8_t>(rounding.min),
                               static_cast<int8_t>(rounding.max)};
    if (depth >= kVectorBytes) {  // Four vectors narrow together.
      for (ptrdiff_t done = 0; done < depth; done += kVectorBytes) {
        const ptrdiff_t i = Lesser<ptrdiff_t>(done, depth - kVectorBytes);
        Store(output + i, limits.Apply([&](ptrdiff_t v) AOTC_INLINE_LAMBDA {
          return Round(Min(Splat(512.0F), steps(i + v * kLanes)));
        }));
      }
      return;
    }
  }
  ForEachOverlappingVector<float>(depth, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    StoreLanes(output + i, params.rounding(steps(i)), access);
  });
}

// Int8Softmax for rows of at least a vector. Scratch keeps the exponentials of kRows rows, each in
// whole vectors. One short row would wait for its own stores.
template <int kDepth, int kRows, typename Output>
AOTC_NOINLINE void Int8SoftmaxOfLongRows(const Int8SoftmaxParams& shared, const int8_t* input,
                                         const int32_t* table, Output* output, void* scratch,
                                         int begin, int end) {
  const Int8SoftmaxParams params = shared;
  const int depth = kDepth > 0 ? kDepth : params.depth;
  const ptrdiff_t pitch = RoundUp(depth, kLanes);
  auto* shares = static_cast<int32_t*>(scratch);
  for (ptrdiff_t first = begin; first < end; first += kRows) {
    const ptrdiff_t rows = Lesser<ptrdiff_t>(kRows, end - first);
    AOTC_NO_UNROLL
    for (ptrdiff_t y = 0; y < rows; ++y)
      ListShares(Advance(input, (first + y) * depth), depth, table, shares + y * pitch);
    AOTC_NO_UNROLL
    for (ptrdiff_t y = 0; y < rows; ++y)
      ScaleShares(shares + y * pitch, depth, params, Advance(output, (first + y) * depth));
  }
}

// 1 / (1 + x) for x in [0, 1), both with 31 fractional bits, by Newton's method.
inline int32_t OneOverOnePlus(int32_t x) {
  const int32_t half = (x >> 1) + (1 << 30);
  int32_t estimate = 1515870810 + HighProduct<int32_t>(-1010580540, half);  // 48/17 - 32/17 * half
  AOTC_NO_UNROLL
  for (int step = 0; step < 3; ++step) {
    estimate += 4 * HighProduct<int32_t>((1 << 29) - HighProduct(half, estimate), estimate);
  }
  return estimate >= 1 << 30 ? INT32_MAX : 2 * estimate;
}

// The same in fixed point, as FixedPointSoftmax in the compiler defines it.
template <typename Output>
AOTC_NOINLINE void Int8SoftmaxInFixedPoint(const Int8SoftmaxParams& shared, const int8_t* input,
                                           const int32_t* table, Output* output, int begin,
                                           int end) {
  const int depth = shared.depth;
  const StepRounding limits = shared.rounding;
  for (ptrdiff_t y = begin; y < end; ++y) {
    const int8_t* row = Advance(input, y * depth);
    Output* to = Advance(output, y * depth);
    const int32_t* exps = ExponentialsFor(row, depth, table);
    uint32_t sum = 0;
    for (int i = 0; i < depth; ++i) {
      sum = Lesser<uint32_t>(sum + ShiftToNearest(exps[row[i]], 12), INT32_MAX);
    }
    const int zeros = __builtin_clz(sum);
    const int32_t share = OneOverOnePlus(static_cast<int32_t>(sum << zeros & INT32_MAX));
    const int bits = Lesser<int>(43 - zeros - 8 * sizeof(Output), 32);
    for (int i = 0; i < depth; ++i) {
      const int32_t steps = ShiftToNearest(HighProduct(exps[row[i]], share), bits);
      to[i] = static_cast<Output>(Lesser(steps + limits.zero_point, limits.max));
    }
  }
}

struct Int16SoftmaxParams {
  int32_t depth;
  FixedPointScale input_scale;
};

// A function of an int16 in 512 straight pieces.
AOTC_INLINE int32_t Interpolate(const int16_t* table, int64_t unsaturated) {
  const int32_t x = SaturateToInt16(unsaturated);
  const int16_t* piece = table + 256 + (x >> 7);
  return piece[0] + (((piece[1] - piece[0]) * (x & 127) + 64) >> 7);
}

inline AOTC_NOINLINE void Int16Softmax(const Int16SoftmaxParams& shared, const int16_t* input,
                                       const int16_t* exp, const int16_t* reciprocal,
                                       int16_t* output, int begin, int end) {
  const Int16SoftmaxParams params = shared;
  const int depth = params.depth;
  for (ptrdiff_t y = begin; y < end; ++y) {
    const int16_t* row = Advance(input, y * depth);
    int16_t* to = Advance(output, y * depth);
    const int32_t largest = LargestOf(row, depth);
    uint32_t sum = 0;
    for (int i = 0; i < depth; ++i) {
      const int32_t share = Interpolate(exp, params.input_scale.Apply(row[i] - largest) + 32767);
      to[i] = static_cast<int16_t>(share);
      sum += share;
    }
    const int zeros = __builtin_clz(sum);
    const int64_t scale =
        Interpolate(reciprocal, RoundingShift(int64_t{sum} << (zeros - 1), 14) - 98304);
    for (int i = 0; i < depth; ++i) {
      to[i] = static_cast<int16_t>(SaturateToInt16(RoundingShift(to[i] * scale, 31 - zeros)));
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_QUANTIZED_SOFTMAX_H_
