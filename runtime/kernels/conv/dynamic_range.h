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

struct ItemGrid {
  ItemRange range;
  float steps_per_unit;
};

inline AOTC_NOINLINE ItemGrid GridOfItem(const QuantizeItemsParams& params, const float* from) {
  const ptrdiff_t size = params.size;
  constexpr int kAtOnce = kLanes > 1 ? 4 : 1;
  F32 lows[kAtOnce] = {}, highs[kAtOnce] = {};
  const auto include = [&](ptrdiff_t v, F32 values) AOTC_INLINE_LAMBDA {
    lows[v] = Min(values, lows[v]);
    highs[v] = Max(values, highs[v]);
  };
  ptrdiff_t done = 0;
  for (; kAtOnce > 1 && done + kVectorBytes <= size; done += kVectorBytes) {
    AOTC_UNROLL
    for (ptrdiff_t v = 0; v < kAtOnce; ++v) include(v, Load<F32>(from + done + v * kLanes));
  }
  ForEachVector<float>(size - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    include(0, ReadFloats(from + done + i, access));
  });
  AOTC_UNROLL
  for (int v = 1; v < kAtOnce; ++v)
    lows[0] = Min(lows[v], lows[0]), highs[0] = Max(highs[v], highs[0]);
  const float below = LargestLane(-lows[0]), above = LargestLane(highs[0]);
  constexpr float kMostSteps = 0x1p127F;  // Zero times infinity would be NaN.
  if (!(above + below > 0)) return {{params.symmetric ? 0 : -128, 1}, 1};
  if (params.symmetric) {
    const float largest = Greater(above, below);
    return {{0, largest / 127}, Lesser(127 / largest, kMostSteps)};
  }
  const float steps = Lesser(255 / (above + below), kMostSteps);
  return {{StepRounding{0, -128, 127}(below * steps - 128), 1 / steps}, steps};
}

// Quantizes each of dense items [begin, end) to int8, over its own range.
inline AOTC_NOINLINE void QuantizeItems(const QuantizeItemsParams& params, const float* input,
                                        int8_t* output, void* ranges, int begin, int end) {
  const ptrdiff_t size = params.size;
  for (ptrdiff_t item = begin; item < end; ++item) {
    const float* from = Advance(input, item * size);
    int8_t* to = Advance(output, item * size);
    const ItemGrid grid = GridOfItem(params, from);
    Store(Advance(static_cast<ItemRange*>(ranges), item), grid.range);
    const auto zero_point = static_cast<int8_t>(grid.range.zero_point);
    const auto scaled = [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      return Times(ReadFloats(from + i, access), Splat(grid.steps_per_unit));
    };
    ptrdiff_t done = 0;
    for (; done + kVectorBytes <= size; done += kVectorBytes) {
      const auto quarter = [&](ptrdiff_t v) AOTC_INLINE_LAMBDA {
        return scaled(done + v * kLanes, WholeVector{});
      };
      Store(to + done, RoundToBytes<4, /*kOddZeroPoint=*/true, /*kClamps=*/false>(
                           quarter, {zero_point, -128, 127}));
    }
    ForEachVector<float>(size - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreLanes(to + done + i,
                 Clamped(WrappingSum(Round(scaled(done + i, access)), Splat(int32_t{zero_point})),
                         -128, 127),
                 access);
    });
  }
}

// The same, but it gives the real value of each step. It may run in place.
inline AOTC_NOINLINE void RoundItems(const QuantizeItemsParams& params, const float* input,
                                     float* output, int begin, int end) {
  const ptrdiff_t size = params.size;
  for (ptrdiff_t item = begin; item < end; ++item) {
    const float* from = Advance(input, item * size);
    float* to = Advance(output, item * size);
    const ItemGrid grid = GridOfItem(params, from);
    const auto zero_point = static_cast<float>(grid.range.zero_point);
    const FloatLimits limits = {-128 - zero_point, 127 - zero_point};
    const auto rounded = [&](F32 x) AOTC_INLINE_LAMBDA {
      const F32 steps = limits.Apply(Times(x, Splat(grid.steps_per_unit)));
      return Times(Minus(Plus(steps, Splat(kRoundingBias)), Splat(kRoundingBias)),
                   Splat(grid.range.scale));
    };
    ptrdiff_t done = 0;
    for (; done + kVectorBytes <= size; done += kVectorBytes) {
      F32 four[4];
      AOTC_UNROLL
      for (ptrdiff_t v = 0; v < 4; ++v) four[v] = rounded(Load<F32>(from + done + v * kLanes));
      AOTC_UNROLL
      for (ptrdiff_t v = 0; v < 4; ++v) Store(to + done + v * kLanes, four[v]);
    }
    ForEachVector<float>(size - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      access.Write(to + done + i, rounded(ReadFloats(from + done + i, access)));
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
