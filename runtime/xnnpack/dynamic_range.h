// Dynamic range on XNNPACK's qd8 microkernels, which take a matrix with a scale and a zero point
// for each row.
#ifndef AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_
#define AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_

#include "runtime/kernels/conv/dynamic_range.h"
#include "runtime/kernels/movement/copy.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// With kIm2col, the taps of kPixels pixels are first copied to the start of scratch.
template <DynamicGemmKernel* kKernel, int kPixels, int kChannels, bool kIm2col>
struct XnnDynamicRange {
  using Stager = CopyStager<int8_t>;
  using Output = float;

  static AOTC_NOINLINE void Run(const Block<int8_t, float>& block, const void* weights,
                                const DynamicRangeEpilogue& epilogue, void* scratch) {
    const XnnFloatParams limits(epilogue.limits);
    const Taps& taps = block.taps;
    const int terms = taps.rows * taps.cols * taps.depth;
    // Tiles can run on from line to line, if only the input has gaps.
    const bool wraps =
        kIm2col && block.output_strides.row == block.pixels * block.output_strides.pixel;
    for (int line = 0, pixel = 0, left = block.lines * block.pixels; left > 0;) {
      const int count = Lesser(kPixels, wraps ? left : block.pixels - pixel);
      const void* matrix = kIm2col ? scratch : block.input_strides.At(block.input, line, pixel);
      float* results = block.output_strides.At(block.output, line, pixel);
      auto* to = static_cast<int8_t*>(scratch);
      ItemRange ranges[kPixels] = {};
      for (int m = 0; m < count; ++m) {
        ranges[m] = Load<ItemRange>(block.side_strides.At(block.side, line, pixel));
        const int8_t* from = block.input_strides.At(block.input, line, pixel);
        for (int row = 0; kIm2col && row < taps.rows; ++row) {
          for (int col = 0; col < taps.cols; ++col, to += taps.depth) {
            CopyBytes(to, from + row * taps.row_step + col * taps.col_step, taps.depth);
          }
        }
        if (++pixel == block.pixels) pixel = 0, ++line;
      }
      // The kernel stores its spare rows over the last, so they must repeat it.
      for (int m = count; m < kPixels; ++m) ranges[m] = ranges[count - 1];
      kKernel(count, block.channels, terms, matrix, kIm2col ? terms : block.input_strides.pixel,
              weights, results, block.output_strides.pixel * sizeof(float),
              kChannels * sizeof(float), &limits, ranges);
      left -= count;
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_
