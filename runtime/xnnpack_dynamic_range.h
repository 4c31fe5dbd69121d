// Dynamic range convolution and dense layers on XNNPACK's qd8 microkernels, which take a scale and
// a zero point for each row of a matrix. Each row is one patch of runtime/patch_gemm.h.
#ifndef AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_
#define AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_

#include "runtime/patch_gemm.h"
#include "runtime/xnnpack_abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The distance between pixels as they run on from row to row, or 0 if it varies.
AOTC_INLINE ptrdiff_t EvenStep(Strides strides, int width) {
  if (width == 1) return strides.row;
  return strides.row == ptrdiff_t{width} * strides.pixel ? strides.pixel : 0;
}

// Computes output rows [begin, end). The weights hold the bias and the scales. Scratch holds
// kPixels patches and room to read past them, unless it is `kPointwise`.
template <DynamicGemmKernel* kKernel, int kPixels, int kChannels, bool kPointwise>
AOTC_NOINLINE void XnnDynamicRange(const PatchParams<DynamicRangeResult>& params,
                                   const int8_t* input, const void* ranges, const void* weights,
                                   const void* /*bias*/, const void* /*scales*/, float* output,
                                   void* scratch, int begin, int end) {
  const PatchShape& shape = params.shape;
  const XnnFloatParams limits(params.stage.limits);
  const int size = shape.rows.size * shape.cols.size * shape.depth;
  const int width = shape.cols.output;
  ptrdiff_t input_step = kPointwise ? EvenStep(shape.input, width) : size;
  ptrdiff_t output_step = EvenStep(shape.output, width);
  const bool wraps = input_step != 0 && output_step != 0;
  if (!wraps) {
    output_step = shape.output.pixel;
    if (kPointwise) input_step = shape.input.pixel;
  }

  int y = begin;
  int x = 0;
  for (int left = (end - begin) * width; left > 0;) {
    const int count = Lesser(kPixels, wraps ? left : width - x);
    const int8_t* patches =
        kPointwise ? shape.input.At(input, y, x) : static_cast<int8_t*>(scratch);
    float* results = shape.output.At(output, y, x);
    ItemRange item_ranges[kPixels] = {};
    for (int m = 0; m < count; ++m) {
      item_ranges[m] = shape.RangeOfRow(ranges, y);
      if constexpr (!kPointwise) {
        int8_t* copy = static_cast<int8_t*>(scratch) + ptrdiff_t{m} * size;
        const int8_t* patch =
            GatherPatch(shape, input, y, x, static_cast<int8_t>(item_ranges[m].zero_point), copy);
        if (patch != copy) CopyBytes(copy, patch, size);
      }
      if (++x == width) x = 0, ++y;
    }
    // The kernel stores its spare rows over the last, so they must repeat it.
    for (int m = count; m < kPixels; ++m) item_ranges[m] = item_ranges[count - 1];
    kKernel(count, shape.channels, size, patches, input_step, weights, results,
            output_step * sizeof(float), kChannels * sizeof(float), &limits, item_ranges);
    left -= count;
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_DYNAMIC_RANGE_H_
