// The int8 depthwise engine for NEON without the dot product. A tile is eight channels of a few
// neighbouring pixels, which share the widening of each input.
//
// The weights of eight channels are their biases, their scales, and then each tap, row by row, as
// int16 values less the filter's zero point.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

AOTC_INLINE I32 AddHighProducts(I32 sum, int16x8_t a, int16x8_t b) {
#if defined(__aarch64__)
  return vmlal_high_s16(sum, a, b);
#else
  return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
#endif
}

// For undilated columns. It may read 7 bytes past a pixel.
template <int kPixels, int kCols, int kStride>
struct NeonDepthwise {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;

  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Int8Limits& given, void* /*scratch*/) {
    const int tiled = block.pixels / kPixels * kPixels;
    if (tiled > 0) Columns<kPixels>(block, 0, tiled, weights, given);
    if (tiled < block.pixels) Columns<1>(block, tiled, block.pixels, weights, given);
  }

 private:
  static constexpr int kChannels = 8;

  template <int kTile>
  static AOTC_NOINLINE void Columns(const Block<int8_t, int8_t>& where, int first, int last,
                                    const void* weights, Int8Limits limits) {
    const auto block = where;  // A local copy, which no store can alias.
    const int tap_count = block.taps.rows * kCols;
    for (int line = 0; line < block.lines; ++line) {
      for (int pixel = first; pixel < last; pixel += kTile) {
        const int8_t* input = block.input_strides.At(block.input, line, pixel);
        int8_t* output = block.output_strides.At(block.output, line, pixel);
        const auto* group = static_cast<const int32_t*>(weights);
        const auto tile = [&](int channels) AOTC_INLINE_LAMBDA {
          Tile<kTile>(input, block.taps, group, limits, output, block.output_strides, channels);
        };
        int left = block.channels;
        for (; left >= kChannels; left -= kChannels, input += kChannels, output += kChannels) {
          tile(kChannels);
          group += 2 * kChannels + tap_count * kChannels / 2;
        }
        if (left > 0) tile(left);
      }
    }
  }

  template <int kTile>
  static AOTC_INLINE void Tile(const int8_t* input, const Taps& taps, const int32_t* group,
                               Int8Limits limits, int8_t* output, Strides strides, int channels) {
    I32 sums[kTile][2];
    AOTC_UNROLL
    for (int i = 0; i < 2 * kTile; ++i) sums[i / 2][i % 2] = vld1q_s32(group + i % 2 * kLanes);
    const auto* weights = reinterpret_cast<const int16_t*>(group + 2 * kChannels);
    int rows = taps.rows;
    do {
      int16x8_t row[kCols];
      AOTC_UNROLL
      for (int col = 0; col < kCols; ++col, weights += kChannels) row[col] = vld1q_s16(weights);
      const int8_t* from = input;
      AOTC_UNROLL
      for (int x = 0; x < (kTile - 1) * kStride + kCols; ++x) {
        const int16x8_t value = vmovl_s8(vld1_s8(from));
        from = Advance(from, taps.col_step);
        AOTC_UNROLL
        for (int m = 0; m < kTile; ++m) {
          const int col = x - m * kStride;
          if (col < 0 || col >= kCols) continue;
          sums[m][0] = vmlal_s16(sums[m][0], vget_low_s16(value), vget_low_s16(row[col]));
          sums[m][1] = AddHighProducts(sums[m][1], value, row[col]);
        }
      }
      input = Advance(input, taps.row_step);
    } while (--rows != 0);

    // Two pixels fill a vector of bytes.
    const auto* scales = reinterpret_cast<const float*>(group + kChannels);
    const F32 scale[] = {Load<F32>(scales), Load<F32>(scales + kLanes)};
    AOTC_UNROLL
    for (int m = 0; m < kTile; m += 2) {
      const int next = Lesser(m + 1, kTile - 1);
      const Bytes two = limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
        return Requantize(sums[v < 2 ? m : next][v % 2], scale[v % 2]);
      });
      StoreFirst<kChannels>(strides.At(output, 0, m), vget_low_s8(two), channels);
      if (next != m)
        StoreFirst<kChannels>(strides.At(output, 0, next), vget_high_s8(two), channels);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_H_
