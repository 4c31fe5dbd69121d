// The general loop of runtime/kernels/arch/neon/gemm.h. Sum gives the biases of a panel plus the
// products over all taps, for the pixels at input + offsets[m].
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_PRODUCTS_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_PRODUCTS_H_

#include "runtime/kernels/conv/conv.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The taps, as runs of steps of four inputs. Assembly reads these fields in this order.
struct RunSteps {
  ptrdiff_t rows;
  ptrdiff_t cols;
  ptrdiff_t steps;
  ptrdiff_t to_next_col;  // From the end of a run.
  ptrdiff_t to_next_row;

  static AOTC_INLINE RunSteps Of(const Taps& taps) {
    const ptrdiff_t steps = (taps.depth + 3) >> 2;
    const ptrdiff_t to_next_col = taps.col_step - 4 * steps;
    return {taps.rows, taps.cols, steps, to_next_col,
            to_next_col + taps.row_step - taps.cols * taps.col_step};
  }
};

// Adds eight weights times lane kLane of the inputs.
template <int kLane>
AOTC_INLINE void AddLaneProducts(I32& low, I32& high, int16x8_t weights, int16x4_t inputs) {
  low = vmlal_lane_s16(low, vget_low_s16(weights), inputs, kLane);
#if defined(__aarch64__)
  high = vmlal_high_lane_s16(high, weights, inputs, kLane);
#else
  high = vmlal_lane_s16(high, vget_high_s16(weights), inputs, kLane);
#endif
}

// Takes any filter, since widening the weights subtracts their zero point for free. They are a byte
// for each channel, input by input.
class WideningProducts {
 public:
  template <int kPixels, int kVectors>
  static AOTC_INLINE void Sum(const int8_t* input, const ptrdiff_t (&offsets)[kPixels],
                              const RunSteps& runs, const int8_t* panel, int8_t zero_point,
                              I32 (&sums)[kPixels][kVectors]) {
    AOTC_UNROLL
    for (int i = 0; i < kPixels * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = Load<I32>(panel + i % kVectors * kVectorBytes);
    }
    const int8_t* weights = panel + 2 * kVectors * kVectorBytes;
    for (ptrdiff_t rows = runs.rows, cols = runs.cols;;) {
      AddRun(input, offsets, runs.steps, weights, zero_point, sums);
      if (--cols > 0) {
        input = Advance(input, runs.to_next_col);
        continue;
      }
      if (--rows == 0) return;
      cols = runs.cols;
      input = Advance(input, runs.to_next_row);
    }
  }

 private:
  // Moves the input and the weights past the run.
  template <int kPixels, int kVectors>
  static AOTC_INLINE void AddRun(const int8_t*& input, const ptrdiff_t (&offsets)[kPixels],
                                 ptrdiff_t steps, const int8_t*& weights, int8_t zero_point,
                                 I32 (&sums)[kPixels][kVectors]) {
    const int8x8_t offset = vdup_n_s8(zero_point);
    const int8_t* const stop = input + 4 * steps;
    for (const int8_t* at = input;;) {
      int16x8_t inputs[kPixels];
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) inputs[m] = vmovl_s8(vld1_s8(at + offsets[m]));
      AddFour<0>(inputs, weights, offset, sums);
      if (at + 4 == stop) break;
      AddFour<4>(inputs, weights, offset, sums);
      if ((at += 8) == stop) break;
    }
    input = stop;
  }

  // Adds the products of four lanes. All loads come first, so that in-order cores do not wait.
  template <int kFirst, int kPixels, int kVectors>
  static AOTC_INLINE void AddFour(const int16x8_t (&inputs)[kPixels], const int8_t*& weights,
                                  int8x8_t offset, I32 (&sums)[kPixels][kVectors]) {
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

  template <int kLane, int kPixels, int kVectors>
  static AOTC_INLINE void AddLane(const int16x8_t (&inputs)[kPixels], const int8x8_t* stored,
                                  int8x8_t offset, I32 (&sums)[kPixels][kVectors]) {
    AOTC_UNROLL
    for (int v = 0; v < kVectors; v += 2) {
      const int16x8_t eight = vsubl_s8(stored[v / 2], offset);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        I32& low = sums[m][v];
        I32& high = sums[m][v + 1];
#if defined(__aarch64__)
        low = vmlal_laneq_s16(low, vget_low_s16(eight), inputs[m], kLane);
        high = vmlal_high_laneq_s16(high, eight, inputs[m], kLane);
#else
        const int16x4_t half = kLane < 4 ? vget_low_s16(inputs[m]) : vget_high_s16(inputs[m]);
        AddLaneProducts<kLane % 4>(low, high, eight, half);
#endif
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_PRODUCTS_H_
