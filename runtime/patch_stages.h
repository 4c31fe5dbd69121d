// How the sums of runtime/patch_gemm.h and runtime/patch_depthwise.h become results. Each stage has
// the types Sum and Output, and `Lanes<Output> Apply(sum, channel data, channel, access) const`.
#ifndef AOTC_RUNTIME_PATCH_STAGES_H_
#define AOTC_RUNTIME_PATCH_STAGES_H_

#include "runtime/lanes.h"
#include "runtime/output_stage.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The quantization of one batch item, found at run time. XNNPACK's kernels read this layout.
struct ItemRange {
  int32_t zero_point;
  float scale;
};

struct ChannelData {
  const void* bias;
  const void* scales;
  float item_scale;

  template <typename T, typename Access>
  AOTC_INLINE Lanes<T> Bias(ptrdiff_t channel, Access access) const {
    return LoadLanes(static_cast<const T*>(bias) + channel, access);
  }
  template <typename T, typename Access>
  AOTC_INLINE Lanes<T> Scales(ptrdiff_t channel, Access access) const {
    return LoadLanes(static_cast<const T*>(scales) + channel, access);
  }
};

struct FloatResult {
  using Sum = F32;
  using Output = float;
  FloatLimits limits;

  template <typename Access>
  AOTC_INLINE F32 Apply(F32 sum, const ChannelData& data, ptrdiff_t channel, Access access) const {
    return limits.Apply(Plus(sum, data.Bias<float>(channel, access)));
  }
};

struct DynamicRangeResult {
  using Sum = I32;
  using Output = float;
  FloatLimits limits;

  template <typename Access>
  AOTC_INLINE F32 Apply(I32 sum, const ChannelData& data, ptrdiff_t channel, Access access) const {
    return limits.Apply(ToFloat(sum) * data.item_scale * data.Scales<float>(channel, access) +
                        data.Bias<float>(channel, access));
  }
};

// The sum and the bias, as they are.
struct Int32Result {
  using Sum = I32;
  using Output = int32_t;

  template <typename Access>
  AOTC_INLINE I32 Apply(I32 sum, const ChannelData& data, ptrdiff_t channel, Access access) const {
    return data.bias ? WrappingSum(sum, data.Bias<int32_t>(channel, access)) : sum;
  }
};

// For an int32 bias and float scales. Total is int32_t or int64_t.
template <typename Total, typename Out>
struct RequantizedResult {
  using Sum = Lanes<Total>;
  using Output = Out;
  StepRounding rounding;

  template <typename Access>
  AOTC_INLINE I32 Apply(const Sum& sum, const ChannelData& data, ptrdiff_t channel,
                        Access access) const {
    const I32 bias = data.Bias<int32_t>(channel, access);
    F32 total;
    if constexpr (sizeof(Total) == 4) {
      total = ToFloat(WrappingSum(sum, bias));
    } else {
      total = EachLane([](int64_t a, int32_t b) { return static_cast<float>(a + b); }, sum, bias);
    }
    return rounding(Times(total, data.Scales<float>(channel, access)));
  }
};

// For an int64 bias. Each scale is an int32: 64 times a multiplier, plus a shift.
template <typename Out>
struct FixedPointResult {
  using Sum = Longs;
  using Output = Out;
  StepRounding rounding;

  template <typename Access>
  AOTC_INLINE I32 Apply(const Longs& sums, const ChannelData& data, ptrdiff_t channel,
                        Access access) const {
    const auto finish = [limits = rounding](int64_t sum, int64_t bias, int32_t scale) {
      const int64_t product = WrappingProduct<int64_t>(WrappingSum(sum, bias), scale >> 6);
      const int64_t steps = ((product >> ((scale - 1) & 63)) + 1) >> 1;
      return static_cast<int32_t>(
          Greater<int64_t>(Lesser<int64_t>(steps + limits.zero_point, limits.max), limits.min));
    };
    return EachLane(finish, sums, data.Bias<int64_t>(channel, access),
                    data.Scales<int32_t>(channel, access));
  }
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

// A convolution of one image. Dilation is negative for a phase of a transposed one.
struct PatchShape {
  Axis rows;
  Axis cols;
  int32_t depth;
  int32_t channels;
  Strides input;
  Strides output;
  int32_t input_zero_point;  // Unless there are ranges.
  int32_t filter_zero_point;
  int32_t panel_bytes;
  int32_t filter_bytes_per_row;  // Not 0 where each row has a filter of its own.
  int32_t ranges_per_row;        // 1 where each row is a batch item, and otherwise 0.

  AOTC_INLINE ItemRange RangeOfRow(const void* ranges, ptrdiff_t y) const {
    if (!ranges) return {input_zero_point, 1};
    return Load<ItemRange>(Advance(static_cast<const ItemRange*>(ranges), y * ranges_per_row));
  }
};

template <typename Stage>
struct PatchParams {
  PatchShape shape;
  Stage stage;
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_PATCH_STAGES_H_
