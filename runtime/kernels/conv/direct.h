// The engine for any window and any pair of types. Each lane is an output channel, and
// takes one product at a time. Its weights are panels from pack_filter.h, one vector wide.
#ifndef AOTC_RUNTIME_KERNELS_CONV_DIRECT_H_
#define AOTC_RUNTIME_KERNELS_CONV_DIRECT_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Sum is F32, I32 or Longs. Longs start at zero, and so take the input's zero point off here.
template <typename Input, typename Weight, typename Sum, typename Epilogue, bool kDepthwise,
          int kPixels>
struct DirectTile {
  using Stager = CopyStager<Input>;
  using Output = typename Epilogue::Output;

  static AOTC_NOINLINE void Run(const Block<Input, Output>& block, const void* weights,
                                const Epilogue& epilogue, void* /*scratch*/) {
    const size_t terms = block.taps.rows * block.taps.cols * (kDepthwise ? 1 : block.taps.depth);
    const ptrdiff_t panel_values =
        Epilogue::kHeaderRows * kLanes + (terms * kLanes * sizeof(Weight) + 3) / 4;
    for (int line = 0; line < block.lines; ++line) {
      ForEachVector<float>(block.channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
        const float* panel = static_cast<const float*>(weights) + channel / kLanes * panel_values;
        for (int first = 0; first < block.pixels; first += kPixels) {
          Tile(block, line, first, channel, panel, epilogue, access);
        }
      });
    }
  }

 private:
  static AOTC_INLINE Sum Add(Sum sum, Lanes<Input> a, Lanes<Weight> w,
                             [[maybe_unused]] int32_t zero_point) {
    if constexpr (kSame<Sum, Longs>) {
      return EachLane([](int64_t total, int64_t x, int64_t y) { return total + x * y; }, sum,
                      a - zero_point, w);
    } else if constexpr (kSame<Input, float>) {
      return MulAdd(a, w, sum);
    } else {
      return WrappingSum(sum, WrappingProduct(a, w));
    }
  }

  template <typename Access>
  static AOTC_INLINE void Tile(const Block<Input, Output>& block, int line, int first,
                               ptrdiff_t channel, const float* panel, const Epilogue& epilogue,
                               Access access) {
    const Taps& taps = block.taps;
    const Input* inputs[kPixels];
    Sum sums[kPixels][1] = {};
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      inputs[m] = block.input_strides.At(block.input, line, Lesser(first + m, block.pixels - 1));
      if constexpr (!kSame<Sum, Longs>) sums[m][0] = Load<Sum>(panel);
    }
    const auto* weights = reinterpret_cast<const Weight*>(panel + Epilogue::kHeaderRows * kLanes);
    for (int row = 0; row < taps.rows; ++row) {
      for (int col = 0; col < taps.cols; ++col) {
        const ptrdiff_t tap = row * taps.row_step + col * taps.col_step;
        for (int i = 0; i < (kDepthwise ? 1 : taps.depth); ++i, weights += kLanes) {
          auto weight = LoadLanes(weights, WholeVector{});
          if constexpr (!kSame<Weight, float>) weight -= int32_t{block.filter_zero_point};
          AOTC_UNROLL
          for (int m = 0; m < kPixels; ++m) {
            const auto values = kDepthwise ? LoadLanes(inputs[m] + tap + channel, access)
                                           : SplatLanes(inputs[m][tap + i]);
            sums[m][0] = Add(sums[m][0], values, weight, block.input_zero_point);
          }
        }
      }
    }
    const auto finish = [&](int m) AOTC_INLINE_LAMBDA {
      const char* side = block.side_strides.At(block.side, line, first + m);
      epilogue.Finish(sums[m], {panel, kLanes}, Advance(side, channel * Epilogue::kSideBytes),
                      block.output_strides.At(block.output, line, first + m) + channel,
                      LaneCount(access));
    };
    if constexpr (Epilogue::kFinishesInRegisters) {
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        if (first + m < block.pixels) finish(m);
      }
    } else {
      const int pixels = Lesser(kPixels, block.pixels - first);
      AOTC_NO_UNROLL
      for (int m = 0; m < pixels; ++m) finish(m);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_DIRECT_H_
