// Depthwise convolution for the numeric kinds of runtime/patch_gemm.h. The filter is not packed: it
// is [rows, cols, channels].
#ifndef AOTC_RUNTIME_PATCH_DEPTHWISE_H_
#define AOTC_RUNTIME_PATCH_DEPTHWISE_H_

#include "runtime/patch_stages.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Sums of products of centered values, as a Stage takes them.
template <typename Sum>
struct TapSum {
  Sum sum = {};

  AOTC_INLINE void Add(Sum a, Sum b) {
    if constexpr (kSame<Sum, F32>) {
      sum = MulAdd(a, b, sum);
    } else {
      sum = WrappingSum(sum, a * b);
    }
  }
  AOTC_INLINE Sum Total() const { return sum; }
};

// In two parts, which hold 2^18 products of 24 bits.
template <>
struct TapSum<Longs> {
  I32 high = {};
  I32 low = {};

  AOTC_INLINE void Add(I32 a, I32 b) {
    high += (a * b) >> 12;
    low += (a * b) & 4095;
  }
  AOTC_INLINE Longs Total() const {
    return EachLane([](int32_t a, int32_t b) { return int64_t{a} * 4096 + b; }, high, low);
  }
};

template <typename Input, typename Weight, typename Stage>
AOTC_NOINLINE void PatchDepthwise(const PatchParams<Stage>& shared, const Input* input,
                                  const void* ranges, const Weight* filter, const void* bias,
                                  const void* scales, typename Stage::Output* output, int begin,
                                  int end) {
  const auto params = shared;  // A local copy, which no store can alias.
  const PatchShape& shape = params.shape;
  const ItemRange range = shape.RangeOfRow(ranges, 0);
  const ChannelData data = {bias, scales, range.scale};
  const auto centered = [](auto lanes, [[maybe_unused]] int32_t zero_point) AOTC_INLINE_LAMBDA {
    if constexpr (!kSame<Input, float>) lanes -= zero_point;
    return lanes;
  };
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < shape.cols.output; ++x) {
      ForEachVector<float>(shape.channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
        TapSum<typename Stage::Sum> sum;
        for (int row = 0; row < shape.rows.size; ++row) {
          const int from_y = shape.rows.Start(y) + row * shape.rows.dilation;
          if (!shape.rows.Holds(from_y)) continue;
          const Weight* weights = filter + ptrdiff_t{row} * shape.cols.size * shape.channels;
          for (int col = 0; col < shape.cols.size; ++col, weights += shape.channels) {
            const int from_x = shape.cols.Start(x) + col * shape.cols.dilation;
            if (!shape.cols.Holds(from_x)) continue;
            sum.Add(centered(LoadLanes(shape.input.At(input, from_y, from_x) + channel, access),
                             range.zero_point),
                    centered(LoadLanes(weights + channel, access), shape.filter_zero_point));
          }
        }
        StoreLanes(shape.output.At(output, y, x) + channel,
                   params.stage.Apply(sum.Total(), data, channel, access), access);
      });
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_PATCH_DEPTHWISE_H_
