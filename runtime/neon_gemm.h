// The int8 convolution engine for NEON without the dot product, over a loop from
// runtime/neon_products.h or runtime/neon_paired_products.h.
//
// A panel of weights is a bias for each channel, a scale for each, and then the weights for each
// four inputs. Each run of inputs is filled to a multiple of four with the filter's zero point.
#ifndef AOTC_RUNTIME_NEON_GEMM_H_
#define AOTC_RUNTIME_NEON_GEMM_H_

#include "runtime/arm_stage.h"
#include "runtime/gemm.h"
#include "runtime/neon_paired_products.h"
#include "runtime/neon_products.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// It may read 7 bytes past a run of inputs. The last panel is kLastVectors wide.
template <typename Products, int kPixels, int kVectors, int kLastVectors, bool kResidual>
struct NeonGemm {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;
  using Stage = ArmStage;

  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Stage& stage, void* /*scratch*/) {
    constexpr int kChannels = kVectors * kLanes;
    const Taps& taps = block.taps;
    const int lines = LinesAtOnce<kPixels>(block);
    const auto* panel = static_cast<const int8_t*>(weights);
    for (int channel = 0; channel < block.channels; channel += kChannels) {
      const auto multiply =
          channel + kChannels < block.channels ? Lines<kVectors> : Lines<kLastVectors>;
      for (int line = 0; line < block.lines; line += lines) {
        multiply(block, line, lines, channel, panel, stage);
      }
      panel += ptrdiff_t{kChannels} * (8 + taps.rows * taps.cols * RoundUp(taps.depth, 4));
    }
  }

 private:
  // Tiles run on from one of these lines to the next.
  template <int kWidth>
  static AOTC_NOINLINE void Lines(const Block<int8_t, int8_t>& block, int line, int lines,
                                  int channel, const int8_t* panel, const Stage& stage) {
    constexpr int kChannels = kWidth * kLanes;
    const int8_t* input = block.input_strides.At(block.input, line);
    const int8_t* residual = Advance(block.residual_strides.At(block.residual, line), channel);
    int8_t* output = block.output_strides.At(block.output, line) + channel;
    const int channels = block.channels - channel;
    const RunWalk runs(block.taps);
    int before_wrap = block.pixels;
    for (int left = lines * block.pixels; left > 0; left -= kPixels) {
      ptrdiff_t offsets[kPixels];
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) offsets[m] = ptrdiff_t{m} * block.input_strides.pixel;
      const int8_t* const tile = input;
      input = block.input_strides.At(input, 0, kPixels);
      if (__builtin_expect(before_wrap <= kPixels, 0)) {
        AOTC_UNROLL
        for (int m = 1; m < kPixels; ++m) {
          if (m >= before_wrap) offsets[m] += LineGap(block);
          if (m >= left) offsets[m] = 0;  // Spare rows repeat the first pixel.
        }
        input = Advance(input, LineGap(block));
        before_wrap += block.pixels;
      }
      before_wrap -= kPixels;
      I32 sums[kPixels][kWidth];
      Products::Sum(tile, offsets, runs, panel, stage.filter_zero_point, sums);
      ForgetMemory();

      // Local copies, which no store can alias.
      const Stage finisher = stage;
      const ptrdiff_t output_step = block.output_strides.pixel;
      const ptrdiff_t residual_step = block.residual_strides.pixel;
      float scales[kChannels];
      __builtin_memcpy(scales, panel + sizeof scales, sizeof scales);
      const auto finish = [&](const I32(&row)[kWidth], int count) AOTC_INLINE_LAMBDA {
        AOTC_UNROLL
        for (int first = 0; first < kWidth; first += 4) {  // Four vectors make one of bytes.
          const int done = first * kLanes;
          if (first > 0 && done >= count) continue;
          finisher.Finish<Lesser(kWidth, 4), kResidual>(
              [&](int v) AOTC_INLINE_LAMBDA { return row[first + v]; }, scales + done,
              Advance(residual, done), output + done, Lesser(count - done, kVectorBytes));
        }
        output = Advance(output, output_step);
        residual = Advance(residual, residual_step);
      };
      if (__builtin_expect(left >= kPixels && channels >= kChannels, 1)) {
        AOTC_UNROLL
        for (int m = 0; m < kPixels; ++m) finish(sums[m], kChannels);
      } else {
        ForEachSpilled(sums, left, [&](const I32(&row)[kWidth]) AOTC_INLINE_LAMBDA {
          finish(row, Lesser(channels, kChannels));
        });
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_NEON_GEMM_H_
