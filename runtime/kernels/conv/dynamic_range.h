// Dynamic range: float activations are quantized item by item, for int8 weights.
#ifndef AOTC_RUNTIME_KERNELS_CONV_DYNAMIC_RANGE_H_
#define AOTC_RUNTIME_KERNELS_CONV_DYNAMIC_RANGE_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The quantization of one batch item, found at run time. XNNPACK's kernels read this layout.
struct ItemRange {
  int32_t zero_point;
  float scale;
};

struct QuantizeItemsParams {
  int32_t size;
  bool symmetric;
};

// Quantizes each of dense items [begin, end) to int8, over its own range.
inline AOTC_NOINLINE void QuantizeItems(const QuantizeItemsParams& params, const float* input,
                                        int8_t* output, void* ranges, int begin, int end) {
  const ptrdiff_t size = params.size;
  for (ptrdiff_t item = begin; item < end; ++item) {
    const float* from = Advance(input, item * size);
    F32 lows[2] = {};  // Two of each, to overlap the latency.
    F32 highs[2] = {};
    ForEachVector<float>(size, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const F32 values = ReadFloats(from + i, access);
      const F32 low = Min(values, lows[0]);
      const F32 high = Max(values, highs[0]);
      lows[0] = lows[1], lows[1] = low;
      highs[0] = highs[1], highs[1] = high;
    });
    const float below = LargestLane(-Min(lows[0], lows[1]));
    const float above = LargestLane(Max(highs[0], highs[1]));

    float steps_per_unit = 1;
    ItemRange range = {0, 1};
    if (!params.symmetric) {
      if (above + below > 0) steps_per_unit = 255 / (above + below);
      range = {StepRounding{0, -128, 127}(below * steps_per_unit - 128), 1 / steps_per_unit};
    } else if (const float largest = Greater(above, below); largest > 0) {
      steps_per_unit = 127 / largest;
      range.scale = largest / 127;
    }
    Store(Advance(static_cast<ItemRange*>(ranges), item), range);

    const StepRounding rounding = {range.zero_point, -128, 127};
    int8_t* to = Advance(output, item * size);
    const auto quantized = [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      return rounding(Times(ReadFloats(from + i, access), Splat(steps_per_unit)));
    };
    ptrdiff_t done = 0;
    for (constexpr WholeVector kWhole; done + kVectorBytes <= size; done += kVectorBytes) {
      Store(to + done,
            Narrow(quantized(done, kWhole), quantized(done + kLanes, kWhole),
                   quantized(done + 2 * kLanes, kWhole), quantized(done + 3 * kLanes, kWhole), 0));
    }
    ForEachVector<float>(size - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreLanes(to + done + i, quantized(done + i, access), access);
    });
  }
}

// The side operand is each pixel's ItemRange. The header rows are the sums of the weights, their
// scales and the bias.
struct DynamicRangeEpilogue {
  using Output = float;
  static constexpr int kHeaderRows = 3;
  static constexpr int kSideBytes = 0;
  static constexpr bool kFinishesInRegisters = false;
  static constexpr bool kMasksCheaply = false;

  FloatLimits limits;
  int32_t staging_offset;  // What the engine adds to each input.

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows headers, const char* side,
                          float* output, int channels) const {
    const auto range = Load<ItemRange>(side);
    // One more, since the sums started at row 0.
    const I32 excess = Splat(int32_t{range.zero_point + staging_offset + 1});
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      const I32 sum = WrappingDifference(sums[v], WrappingProduct(headers.Get<I32>(0, v), excess));
      const F32 real = Times(Times(ToFloat(sum), Splat(range.scale)), headers.Get<F32>(1, v));
      access.Write(output + v * kLanes, limits.Apply(Plus(real, headers.Get<F32>(2, v))));
    });
  }
};

template <>
inline constexpr bool kSideHasZeroPoint<DynamicRangeEpilogue> = true;

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_DYNAMIC_RANGE_H_
