// Depthwise convolution on XNNPACK's microkernels, from the input where it lies. They find each
// output's taps in a table of pointers, column by column. Padding, and taps that the filter lacks,
// point at zero points, which follow the weights.
#ifndef AOTC_RUNTIME_XNNPACK_DEPTHWISE_H_
#define AOTC_RUNTIME_XNNPACK_DEPTHWISE_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename Limits>
struct XnnDepthwiseParams {
  ConvGeometry geometry;
  int32_t padding_offset;  // Where the weights end, in bytes.
  // The outputs whose columns are all inside the input.
  int32_t first_inner;
  int32_t stop_inner;
  Limits limits;
};

template <int kTaps, typename T>
AOTC_NOINLINE void PointAtTaps(const ConvGeometry& given, const T* input, const void* padding,
                               int top, int left, const void** table) {
  const ConvGeometry conv = given;  // A local copy, which no store can alias.
  const void** const stop = table + kTaps;
  for (int col = 0; col < conv.cols.size; ++col, left += conv.cols.dilation) {
    for (int row = 0, y = top; row < conv.rows.size; ++row, y += conv.rows.dilation)
      *table++ =
          conv.rows.Holds(y) && conv.cols.Holds(left) ? conv.input.At(input, y, left) : padding;
  }
  while (table != stop) *table++ = padding;
}

// Inner outputs share one table for kPixels, which slides by an offset. To the kernel, kJoin of
// them are one pixel with more channels.
template <DwconvKernel* kKernel, int kTaps, int kPixels, int kJoin, typename Params,
          typename T = typename Params::Element>
AOTC_NOINLINE void XnnDepthwise(const XnnDepthwiseParams<typename Params::Limits>& given,
                                const T* input, const void* weights, T* output, int begin,
                                int end) {
  const ConvGeometry& conv = given.geometry;
  const Params params(given.limits);
  const void* padding = static_cast<const char*>(weights) + given.padding_offset;
  const Area area(conv.rows, conv.cols, begin, end);
  const int first = Lesser<int>(Greater<int>(given.first_inner, area.left), area.right);
  const int stop = Greater<int>(Lesser<int>(given.stop_inner, area.right), first);
  const int whole = (stop - first) / kJoin, rest = (stop - first) % kJoin;
  const size_t gap = (conv.output.pixel - conv.channels) * sizeof(T);
  const void *inner[kPixels * kTaps], *outer[kTaps];
  int pointed_top = -1;  // Unless a row of the table is padding.

  for (int y = area.top; y < area.bottom; ++y) {
    const int top = conv.rows.Start(y);
    const auto run = [&](const void** table, ptrdiff_t offset, int x, int pixels,
                         int joined) AOTC_INLINE_LAMBDA {
      kKernel(joined * conv.channels, pixels, table, weights, conv.output.At(output, y, x),
              kTaps * sizeof(void*), gap, offset * sizeof(T), padding, &params);
    };
    for (int x = first == area.left ? stop : area.left; x < area.right;
         x = x + 1 == first ? stop : x + 1) {
      PointAtTaps<kTaps>(conv, input, padding, top, conv.cols.Start(x), outer);
      run(outer, 0, x, 1, 1);
    }
    if (first == stop) continue;

    const bool inside = top >= 0 && top + conv.rows.Reach(1) <= conv.rows.input;
    const ptrdiff_t step = ptrdiff_t{kJoin} * conv.cols.stride * conv.input.pixel;
    if (!inside || pointed_top < 0) {
      PointAtTaps<kTaps>(conv, input, padding, top, conv.cols.Start(first), inner);
      for (int i = kTaps; i < Lesser(kPixels, whole) * kTaps; ++i) {
        const auto* before = static_cast<const T*>(inner[i - kTaps]);
        inner[i] = before == padding ? before : before + step;
      }
      pointed_top = inside ? top : -1;
    }
    const ptrdiff_t down = inside ? ptrdiff_t{top - pointed_top} * conv.input.row : 0;
    for (int done = 0; done < whole; done += kPixels)
      run(inner, down + done * step, first + done * kJoin, Lesser(kPixels, whole - done), kJoin);
    if (rest > 0) run(inner, down + whole * step, stop - rest, 1, rest);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_DEPTHWISE_H_
