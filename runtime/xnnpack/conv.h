// Convolution engines on XNNPACK's microkernels. Their pointer tables cover one tile and slide
// along the staged block by an offset.
#ifndef AOTC_RUNTIME_XNNPACK_CONV_H_
#define AOTC_RUNTIME_XNNPACK_CONV_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Scratch starts with kPixels pointers for each tap.
template <IgemmKernel* kKernel, int kPixels, int kChannels, typename Params>
struct XnnIgemm {
  using Output = typename Params::Element;
  using Stager = CopyStager<Output>;

  static AOTC_NOINLINE void Run(const Block<Output, Output>& block, const void* weights,
                                const typename Params::Limits& limits, void* scratch) {
    const Params params(limits);
    const Taps& taps = block.taps;
    const auto** pointers = static_cast<const void**>(scratch);
    const size_t pointer_bytes = sizeof(void*) * kPixels * taps.rows * taps.cols;
    int pointed = 0;
    for (int first = 0; first < block.pixels; first += kPixels) {
      const int pixels = Lesser(kPixels, block.pixels - first);
      if (pixels != pointed) Point(block, pointed = pixels, pointers);
      for (int line = 0; line < block.lines; ++line) {
        const ptrdiff_t offset = static_cast<ptrdiff_t>(line) * block.input_strides.row +
                                 static_cast<ptrdiff_t>(first) * block.input_strides.pixel;
        kKernel(pixels, block.channels, taps.depth * sizeof(Output), pointer_bytes, pointers,
                weights, block.output_strides.At(block.output, line, first),
                block.output_strides.pixel * sizeof(Output), kChannels * sizeof(Output),
                offset * sizeof(Output), nullptr, &params);
      }
    }
  }

 private:
  // The kernel reads all kPixels rows, and stores spare ones over the last: they must repeat it.
  static void Point(const Block<Output, Output>& block, int pixels, const void** pointers) {
    for (int row = 0; row < block.taps.rows; ++row) {
      for (int col = 0; col < block.taps.cols; ++col) {
        const Output* tap = block.input + row * block.taps.row_step + col * block.taps.col_step;
        for (int m = 0; m < kPixels; ++m) {
          *pointers++ = block.input_strides.At(tap, 0, Lesser(m, pixels - 1));
        }
      }
    }
  }
};

// Scratch starts with kTaps pointers for each of kPixels, column by column. Taps that the filter
// lacks point at zeros, which follow the table.
template <DwconvKernel* kKernel, int kTaps, int kPixels, typename Params>
struct XnnDepthwise {
  using Output = typename Params::Element;
  using Stager = CopyStager<Output>;

  static AOTC_NOINLINE void Run(const Block<Output, Output>& block, const void* weights,
                                const typename Params::Limits& limits, void* scratch) {
    const Params params(limits);
    const Taps& taps = block.taps;
    const auto** pointers = static_cast<const void**>(scratch);
    const size_t pixel_bytes = block.channels * sizeof(Output);
    void* zero = nullptr;
    if (taps.rows * taps.cols < kTaps) {
      zero = __builtin_memset(static_cast<void*>(pointers + kTaps * kPixels), 0, pixel_bytes);
    }
    for (int pixel = 0; pixel < Lesser(kPixels, block.pixels); ++pixel) {
      const Output* input = block.input_strides.At(block.input, 0, pixel);
      const void** next = pointers + pixel * kTaps;
      for (int col = 0; col < taps.cols; ++col) {
        for (int row = 0; row < taps.rows; ++row) {
          *next++ = input + row * taps.row_step + col * taps.col_step;
        }
      }
      while (next != pointers + (pixel + 1) * kTaps) *next++ = zero;
    }
    for (int line = 0; line < block.lines; ++line) {
      for (int first = 0; first < block.pixels; first += kPixels) {
        const ptrdiff_t offset = static_cast<ptrdiff_t>(line) * block.input_strides.row +
                                 static_cast<ptrdiff_t>(first) * block.input_strides.pixel;
        kKernel(block.channels, Lesser(kPixels, block.pixels - first), pointers, weights,
                block.output_strides.At(block.output, line, first), kTaps * sizeof(void*),
                block.output_strides.pixel * sizeof(Output) - pixel_bytes, offset * sizeof(Output),
                zero, &params);
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_CONV_H_
