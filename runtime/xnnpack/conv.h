// Convolution engines on XNNPACK's microkernels.
#ifndef AOTC_RUNTIME_XNNPACK_CONV_H_
#define AOTC_RUNTIME_XNNPACK_CONV_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// For one run of terms.
template <GemmKernel* kKernel, int kPixels, int kChannels, typename Params>
struct XnnGemm {
  using Output = typename Params::Element;
  using Stager = CopyStager<Output>;

  static AOTC_NOINLINE void Run(const Block<Output, Output>& given, const void* weights,
                                const typename Params::Limits& limits, void* /*scratch*/) {
    const auto block = given;  // A local copy, which no call can change.
    const Params params(limits);
    for (int line = 0; line < block.lines; ++line) {
      for (int first = 0; first < block.pixels; first += kPixels) {
        kKernel(Lesser(kPixels, block.pixels - first), block.channels,
                block.taps.depth * sizeof(Output), block.input_strides.At(block.input, line, first),
                block.input_strides.pixel * sizeof(Output), weights,
                block.output_strides.At(block.output, line, first),
                block.output_strides.pixel * sizeof(Output), kChannels * sizeof(Output), &params);
      }
    }
  }
};

// Scratch starts with kPixels pointers for each tap, which slide along the block by an offset.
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

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_CONV_H_
