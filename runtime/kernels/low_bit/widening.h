// The float engine for weights that are stored in 4, 8 or 16 bits. Each lane is an output channel.
//
// A panel has a row of biases, two rows for each grid, and then the codes of each term in turn. A
// weight is (code + first row) * second row, or with 16 bits, the half itself. With 4 bits, a byte
// has two neighbouring terms, the first in its low half.
#ifndef AOTC_RUNTIME_KERNELS_LOW_BIT_WIDENING_H_
#define AOTC_RUNTIME_KERNELS_LOW_BIT_WIDENING_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"
#include "runtime/kernels/low_bit/half.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// kBlock terms share a grid, or with 0, all of a channel's do. Only one tap may have blocks.
template <typename Epilogue, int kBits, int kBlock, bool kDepthwise, int kPixels>
struct WideningTile {
  using Stager = CopyStager<float>;
  using Output = float;

  static AOTC_NOINLINE void Run(const Block<float, float>& block, const void* weights,
                                const Epilogue& epilogue, void* /*scratch*/) {
    const int depth = kDepthwise ? 1 : block.taps.depth, taps = block.taps.rows * block.taps.cols;
    const int grids = kBits == 16 ? 0 : kBlock > 0 ? depth / Greater(kBlock, 1) : 1;
    const ptrdiff_t codes = ptrdiff_t{kLanes} * (1 + 2 * grids);
    const ptrdiff_t panel_values =
        codes + (ptrdiff_t{taps} * ((depth * kBits + 7) / 8) * kLanes + 3) / 4;
    for (int line = 0; line < block.lines; ++line) {
      // One body for whole and partial vectors, since this kernel is for small flash.
      for (ptrdiff_t channel = 0; channel < block.channels; channel += kLanes) {
        const PartVector access = {4 * Lesser<int>(kLanes, block.channels - channel)};
        const float* panel = static_cast<const float*>(weights) + channel / kLanes * panel_values;
        for (int first = 0; first < block.pixels; first += kPixels) {
          F32 sums[kPixels][1];
          Sum(block, line, first, channel, panel, reinterpret_cast<const uint8_t*>(panel + codes),
              access, sums);
          const int pixels = Lesser(kPixels, block.pixels - first);
          AOTC_NO_UNROLL
          for (int m = 0; m < pixels; ++m) {
            const char* side = block.side_strides.At(block.side, line, first + m);
            epilogue.Finish(sums[m], {panel, kLanes}, Advance(side, channel * Epilogue::kSideBytes),
                            block.output_strides.At(block.output, line, first + m) + channel,
                            LaneCount(access));
          }
        }
      }
    }
  }

 private:
  static AOTC_INLINE void Sum(const Block<float, float>& block, int line, int first,
                              ptrdiff_t channel, const float* panel, const uint8_t* codes,
                              PartVector access, F32 (&results)[kPixels][1]) {
    const Taps& taps = block.taps;
    const int depth = kDepthwise ? 1 : taps.depth, run = kBlock > 0 ? kBlock : depth;
    const float* inputs[kPixels];
    F32 sums[kPixels];
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      inputs[m] = block.input_strides.At(block.input, line, Lesser(first + m, block.pixels - 1));
      sums[m] = Load<F32>(panel);
    }
    const auto read = [&](const float* from) AOTC_INLINE_LAMBDA {
      return LaneCount(access) == kLanes ? LoadLanes(from, WholeVector{}) : LoadLanes(from, access);
    };
    const auto add = [&](ptrdiff_t term, F32 weight) AOTC_INLINE_LAMBDA {
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        sums[m] =
            MulAdd(kDepthwise ? read(inputs[m] + term + channel) : SplatLanes(inputs[m][term]),
                   weight, sums[m]);
      }
    };
    const float* grid = panel + kLanes;
    for (int row = 0; row < taps.rows; ++row) {
      for (int col = 0; col < taps.cols; ++col) {
        const ptrdiff_t tap = row * taps.row_step + col * taps.col_step;
        for (ptrdiff_t start = tap;
             start<tap + depth; start += run, grid += kBlock> 0 ? 2 * kLanes : 0) {
          codes = AddRun(start, start + run, grid, codes, add);
        }
      }
    }
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) results[m][0] = sums[m];
  }

  // Returns the codes of the next run.
  template <typename Add>
  static AOTC_INLINE const uint8_t* AddRun(ptrdiff_t term, ptrdiff_t end,
                                           [[maybe_unused]] const float* grid, const uint8_t* codes,
                                           Add add) {
    if constexpr (kBits == 16) {
      for (; term < end; ++term, codes += ptrdiff_t{2} * kLanes) {
        add(term,
            HalvesToFloats(LoadLanes(reinterpret_cast<const int16_t*>(codes), WholeVector{})));
      }
    } else {
      const F32 lowest = Load<F32>(grid), step = Load<F32>(grid + kLanes);
      const auto weight = [&](I32 code)
                              AOTC_INLINE_LAMBDA { return (ToFloat(code) + lowest) * step; };
      for (; term < end; term += 8 / kBits, codes += kLanes) {
        const I32 code = LoadLanes(codes, WholeVector{});
        add(term, weight(kBits == 4 ? code & 15 : code));
        if (kBits == 4 && term + 1 < end) add(term + 1, weight(code >> 4));
      }
    }
    return codes;
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_LOW_BIT_WIDENING_H_
