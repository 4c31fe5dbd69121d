// The int8 convolution engine for NEON without the dot product. Widening the weights subtracts
// the filter's zero point for free.
//
// A panel of weights is a bias for each channel, a scale for each, and then a byte for each channel
// and input. Each run of inputs is filled to a multiple of four with the filter's zero point.
#ifndef AOTC_RUNTIME_NEON_GEMM_H_
#define AOTC_RUNTIME_NEON_GEMM_H_

#include "runtime/arm_stage.h"
#include "runtime/conv.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// It may read 7 bytes past a run of inputs.
template <int kPixels, int kVectors, bool kResidual>
struct NeonGemm {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;
  using Stage = ArmStage;

  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Stage& stage, void* /*scratch*/) {
    const Taps& taps = block.taps;
    const auto* panel = static_cast<const int8_t*>(weights);
    for (int channel = 0; channel < block.channels; channel += kChannels) {
      for (int line = 0; line < block.lines; ++line) Line(block, line, channel, panel, stage);
      panel += ptrdiff_t{kChannels} * (8 + taps.rows * taps.cols * RoundUp(taps.depth, 4));
    }
  }

 private:
  static constexpr int kChannels = kVectors * kLanes;
  using Sums = I32[kPixels][kVectors];

  static AOTC_NOINLINE void Line(const Block<int8_t, int8_t>& block, int line, int channel,
                                 const int8_t* panel, const Stage& stage) {
    const int8_t* input = block.input_strides.At(block.input, line);
    const int8_t* residual = Advance(block.residual_strides.At(block.residual, line), channel);
    int8_t* output = block.output_strides.At(block.output, line) + channel;
    const int channels = Lesser(kChannels, block.channels - channel);
    for (int left = block.pixels; left > 0; left -= kPixels) {
      Sums sums;
      Accumulate(input, block, left, panel, stage.filter_zero_point, sums);
      input = block.input_strides.At(input, 0, kPixels);

      const Stage finisher = stage;  // A local copy, which no store can alias.
      const Strides output_strides = block.output_strides;
      const Strides residual_strides = block.residual_strides;
      float scales[kChannels];
      __builtin_memcpy(scales, panel + sizeof scales, sizeof scales);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        if (__builtin_expect(m >= left, 0)) continue;
        finisher.Finish<kVectors, kResidual>([&](int v) AOTC_INLINE_LAMBDA { return sums[m][v]; },
                                             scales, residual, output, channels);
        output = output_strides.At(output, 0, 1);
        residual = residual_strides.At(residual, 0, 1);
      }
    }
  }

  // Spare rows of the tile repeat its last pixel.
  static AOTC_INLINE void Accumulate(const int8_t* input, const Block<int8_t, int8_t>& block,
                                     int pixels, const int8_t* panel, int8_t zero_point,
                                     Sums& sums) {
    const Taps& taps = block.taps;
    ptrdiff_t offsets[kPixels];
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      offsets[m] = ptrdiff_t{Lesser(m, pixels - 1)} * block.input_strides.pixel;
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[m][v] = Load<I32>(panel + v * kVectorBytes);
    }
    const int8_t* weights = panel + 8 * kChannels;
    const int8x8_t offset = vdup_n_s8(zero_point);
    int rows = taps.rows;
    int col = 0;
    const int8_t* run = input;
    for (;;) {
      const int8_t* const stop = run + taps.depth;
      for (const int8_t* at = run;;) {
        int16x8_t inputs[kPixels];
        AOTC_UNROLL
        for (int m = 0; m < kPixels; ++m) inputs[m] = vmovl_s8(vld1_s8(at + offsets[m]));
        AddFour<0>(inputs, weights, offset, sums);
        if (at + 4 >= stop) break;
        AddFour<4>(inputs, weights, offset, sums);
        if ((at += 8) >= stop) break;
      }
      run += taps.col_step;
      if (++col == taps.cols) {
        if (--rows == 0) return;
        col = 0;
        run = input += taps.row_step;
      }
    }
  }

  // Adds the products of four lanes. All loads come first, so that in-order cores do not wait.
  template <int kFirst>
  static AOTC_INLINE void AddFour(const int16x8_t (&inputs)[kPixels], const int8_t*& weights,
                                  int8x8_t offset, Sums& sums) {
    int8x8_t stored[4][kVectors / 2];
    AOTC_UNROLL
    for (auto& row : stored) {
      AOTC_UNROLL
      for (int8x8_t& eight : row) eight = vld1_s8(weights), weights += 8;
    }
    AddLane<kFirst>(inputs, stored[0], offset, sums);
    AddLane<kFirst + 1>(inputs, stored[1], offset, sums);
    AddLane<kFirst + 2>(inputs, stored[2], offset, sums);
    AddLane<kFirst + 3>(inputs, stored[3], offset, sums);
  }

  template <int kLane>
  static AOTC_INLINE void AddLane(const int16x8_t (&inputs)[kPixels], const int8x8_t* stored,
                                  int8x8_t offset, Sums& sums) {
    AOTC_UNROLL
    for (int v = 0; v < kVectors; v += 2) {
      const int16x8_t eight = vsubl_s8(stored[v / 2], offset);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        AddProducts<kLane>(sums[m][v], sums[m][v + 1], eight, inputs[m]);
      }
    }
  }

  template <int kLane>
  static AOTC_INLINE void AddProducts(I32& low, I32& high, int16x8_t weights, int16x8_t inputs) {
#if defined(__aarch64__)
    low = vmlal_laneq_s16(low, vget_low_s16(weights), inputs, kLane);
    high = vmlal_high_laneq_s16(high, weights, inputs, kLane);
#else
    const int16x4_t half = kLane < 4 ? vget_low_s16(inputs) : vget_high_s16(inputs);
    low = vmlal_lane_s16(low, vget_low_s16(weights), half, kLane % 4);
    high = vmlal_lane_s16(high, vget_high_s16(weights), half, kLane % 4);
#endif
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_NEON_GEMM_H_
