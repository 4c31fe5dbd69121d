// Softmax over dense rows of 8- and 16-bit values, by tables.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_QUANTIZED_SOFTMAX_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_QUANTIZED_SOFTMAX_H_

#include "runtime/kernels/fixed_point.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct Int8SoftmaxParams {
  int32_t depth;
  float output_scale;
  StepRounding rounding;
};

// `table` holds exponentials, by distance below the row's largest value. kDepth is that of the
// params, if the loops are short enough to unroll, and otherwise 0.
template <int kDepth, typename Output>
AOTC_NOINLINE void Int8Softmax(const Int8SoftmaxParams& shared, const int8_t* input,
                               const int32_t* table, Output* output, int begin, int end) {
  const Int8SoftmaxParams params = shared;  // A local copy, which no store can alias.
  const int depth = kDepth > 0 ? kDepth : params.depth;
  for (ptrdiff_t y = begin; y < end; ++y) {
    const int8_t* row = Advance(input, y * depth);
    Output* to = Advance(output, y * depth);
    const int32_t* largest = table + LargestOf(row, depth);
    int32_t sum = 0;
    for (int i = 0; i < depth; ++i) sum += largest[-row[i]];
    const float scale = Lesser(1 / (static_cast<float>(sum) * params.output_scale), 0x1p17F);
    int i = 0;
    for (; kLanes > 1 && i + kLanes <= depth; i += kLanes) {
      int32_t shares[kLanes];
      AOTC_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) shares[lane] = largest[-row[i + lane]];
      StoreLanes(to + i, params.rounding(ToFloat(Load<I32>(shares)) * scale), WholeVector{});
    }
    for (; i < depth; ++i) {
      to[i] = static_cast<Output>(params.rounding(static_cast<float>(largest[-row[i]]) * scale));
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
