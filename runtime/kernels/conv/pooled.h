// A convolution and the 2x2 max pool after it. A tile is the four pixels of one result. Every
// epilogue keeps the order of its sums, so only the largest is finished and stored.
#ifndef AOTC_RUNTIME_KERNELS_CONV_POOLED_H_
#define AOTC_RUNTIME_KERNELS_CONV_POOLED_H_

#include "runtime/kernels/conv/gemm_loops.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// An engine for Conv, whose window is that of all four pixels. Each of them has kRows by kCols runs
// of kDepth terms. The weights are as for GemmTile, and the last panel has kLastVectors.
template <typename Products, typename Epilogue, int kVectors, int kLastVectors, int kChannels,
          int kRows, int kCols, int kDepth>
struct PooledTile {
  using Stager = typename Products::Stager;
  using Output = typename Epilogue::Output;

  static AOTC_NOINLINE void Run(const BlockOf<Products, Epilogue>& block, const void* weights,
                                const Epilogue& epilogue, void* /*scratch*/) {
    constexpr int kWidth = kVectors * kLanes, kLast = (kChannels - 1) / kWidth * kWidth;
    constexpr ptrdiff_t kWeightBytes = sizeof(typename Products::Weight) * kWidth * kRows * kCols *
                                       RoundUp(kDepth, Products::kDepth);
    const auto* panel = static_cast<const float*>(weights);
    for (int channel = 0; channel < kLast; channel += kWidth) {
      Panel<kVectors, kWidth>(block, panel, channel, epilogue);
      panel += Epilogue::kHeaderRows * kWidth + kWeightBytes / 4;
    }
    Panel<kLastVectors, kChannels - kLast>(block, panel, kLast, epilogue);
  }

 private:
  using Sum = typename Products::Sum;
  using Cursor = CursorOf<Products, Epilogue>;

  template <int kCount, int kUsed>
  static AOTC_NOINLINE void Panel(const BlockOf<Products, Epilogue>& given, const float* headers,
                                  int channel, const Epilogue& shared) {
    const auto block = given;  // Local copies, which no store can alias.
    const Epilogue epilogue = shared;
    const Taps taps = {kRows, kCols, kDepth, block.taps.row_step, block.taps.col_step};
    const ptrdiff_t across = block.input_strides.pixel / 2, down = block.input_strides.row / 2;
    const ptrdiff_t offsets[] = {0, across, down, down + across};
    Cursor cursor = {};
    cursor.headers = headers;
    cursor.weights = reinterpret_cast<const typename Products::Weight*>(
        headers + Epilogue::kHeaderRows * kCount * kLanes);
    cursor.tap_rows = kRows;
    for (int line = 0; line < block.lines; ++line) {
      for (int x = 0; x < block.pixels; ++x) {
        Sum sums[4][kCount];
        SumFour(block.input_strides.At(block.input, line, x), offsets, taps, cursor, sums);
        AOTC_UNROLL
        for (int v = 0; v < kCount; ++v)
          sums[0][v] = Most(Most(sums[0][v], sums[1][v]), Most(sums[2][v], sums[3][v]));
        epilogue.Finish(sums[0], {headers, kCount * kLanes}, block.side,
                        block.output_strides.At(block.output, line, x) + channel, kUsed);
      }
    }
  }

  template <int kCount>
  static AOTC_INLINE void SumFour(const typename Products::Element* input,
                                  const ptrdiff_t (&offsets)[4], const Taps& taps,
                                  const Cursor& cursor, Sum (&sums)[4][kCount]) {
    if constexpr (Products::kHasOwnLoop) {
      Products::SumTile(input, offsets, taps, cursor, sums);
    } else {
      AOTC_UNROLL
      for (int i = 0; i < 4 * kCount; ++i)
        sums[i / kCount][i % kCount] = Load<Sum>(cursor.headers + i % kCount * kLanes);
      const auto* weights = cursor.weights;
      AOTC_NO_UNROLL
      for (int run = 0; run < kRows * kCols; ++run) {
        const auto* at = input + run / kCols * taps.row_step + run % kCols * taps.col_step;
        AOTC_NO_UNROLL
        for (int i = 0; i < kDepth; i += Products::kDepth) {
          MultiplyStep<Products>(at + i, offsets, weights, sums);
          weights += kCount * kLanes * Products::kDepth;
        }
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_POOLED_H_
