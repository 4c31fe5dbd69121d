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
template <typename Epilogue, int kBits, int kBlock, bool kDepthwise, int kPixels, int kMostPanels>
struct WideningTile {
  using Stager = CopyStager<float>;
  using Output = float;

  static AOTC_NOINLINE void Run(const Block<float, float>& block, const void* weights,
                                const Epilogue& epilogue, void* /*scratch*/) {
    const int depth = kDepthwise ? 1 : block.taps.depth, taps = block.taps.rows * block.taps.cols;
    const int grids = kBits == 16 ? 0 : kBlock > 0 ? depth / Greater(kBlock, 1) : 1;
    const ptrdiff_t header_values = ptrdiff_t{kLanes} * (1 + 2 * grids);
    const ptrdiff_t panel_values =
        header_values + (ptrdiff_t{taps} * ((depth * kBits + 7) / 8) * kLanes + 3) / 4;
    for (int line = 0; line < block.lines; ++line) {
      // One body for whole and partial tiles, since this kernel is for small flash.
      for (int channel = 0; channel < block.channels; channel += kPanels * kLanes) {
        const int channels = Lesser(kPanels * kLanes, block.channels - channel);
        const float* panels[kPanels];  // Spare ones repeat the last.
        AOTC_UNROLL
        for (int p = 0; p < kPanels; ++p) {
          panels[p] = static_cast<const float*>(weights) +
                      (channel + Lesser(p * kLanes, channels - 1)) / kLanes * panel_values;
        }
        for (int first = 0; first < block.pixels; first += kPixels) {
          F32 sums[kPixels][kPanels];
          Sum(block, line, first, channel, channels, panels, header_values, sums);
          const int pixels = Lesser(kPixels, block.pixels - first);
          AOTC_NO_UNROLL
          for (int m = 0; m < pixels; ++m) {
            const char* side = block.side_strides.At(block.side, line, first + m);
            epilogue.Finish(
                sums[m], {panels[0], kLanes}, Advance(side, channel * Epilogue::kSideBytes),
                block.output_strides.At(block.output, line, first + m) + channel, channels);
          }
        }
      }
    }
  }

 private:
  static constexpr int kPanels = kSoftFloat ? 1 : kMostPanels;  // Calls would spill the sums.

  struct Cursor {
    const float* grid;
    const uint8_t* codes;
  };

  static AOTC_INLINE void Sum(const Block<float, float>& block, int line, int first, int channel,
                              int channels, const float* const (&panels)[kPanels],
                              ptrdiff_t header_values, F32 (&results)[kPixels][kPanels]) {
    const Taps& taps = block.taps;
    const int depth = kDepthwise ? 1 : taps.depth, run = kBlock > 0 ? kBlock : depth;
    const float* inputs[kPixels];
    Cursor cursors[kPanels];
    F32 sums[kPixels][kPanels];
    AOTC_UNROLL
    for (int p = 0; p < kPanels; ++p)
      cursors[p] = {panels[p] + kLanes,
                    reinterpret_cast<const uint8_t*>(panels[p] + header_values)};
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      inputs[m] = block.input_strides.At(block.input, line, Lesser(first + m, block.pixels - 1)) +
                  (kDepthwise ? channel : 0);
      AOTC_UNROLL
      for (int p = 0; p < kPanels; ++p) sums[m][p] = Load<F32>(panels[p]);
    }
    const auto add_term = [&](auto weight_of) AOTC_INLINE_LAMBDA {
      AOTC_UNROLL
      for (int p = 0; p < kPanels; ++p) {
        const F32 weight = weight_of(p);
        AOTC_UNROLL
        for (int m = 0; m < kPixels; ++m)
          sums[m][p] = AddProduct(inputs[m], channels, weight, sums[m][p]);
      }
      AOTC_UNROLL
      for (const float*& input : inputs) {
        ++input;
        __asm__("" : "+r"(input));  // gcc would keep one index, and add it to each pointer.
      }
    };
    const auto skip = [&](ptrdiff_t terms) AOTC_INLINE_LAMBDA {
      AOTC_UNROLL
      for (const float*& input : inputs) input = Advance(input, terms);
    };
    for (int row = 0; row < taps.rows; ++row) {
      for (int col = 0; col < taps.cols; ++col) {
        for (int done = 0; done < depth; done += run) AddRun(run, cursors, add_term);
        skip(taps.col_step - depth);
      }
      skip(taps.row_step - taps.cols * taps.col_step);
    }
    AOTC_UNROLL
    for (int i = 0; i < kPixels * kPanels; ++i)
      results[i / kPanels][i % kPanels] = sums[i / kPanels][i % kPanels];
  }

  static AOTC_INLINE F32 AddProduct(const float* input, [[maybe_unused]] int channels, F32 weight,
                                    F32 sum) {
    if constexpr (kDepthwise) {
      return MulAdd(channels == kLanes ? LoadLanes(input, WholeVector{})
                                       : LoadLanes(input, PartVector{4 * channels}),
                    weight, sum);
    } else {
#if defined(AOTC_HELIUM_FLOAT)
      return MulAddBits(Load<uint32_t>(input), weight, sum);
#else
      return MulAdd(SplatLanes(*input), weight, sum);
#endif
    }
  }

  // Moves the cursors on to the next run.
  template <typename AddTerm>
  static AOTC_INLINE void AddRun(int terms, Cursor (&cursors)[kPanels], AddTerm add_term) {
    constexpr ptrdiff_t kCodeBytes = kBits == 16 ? 2 * kLanes : kLanes;
    [[maybe_unused]] F32 lowest[kPanels], step[kPanels];
    AOTC_UNROLL
    for (int p = 0; p < (kBits == 16 ? 0 : kPanels); ++p) {
      lowest[p] = Load<F32>(cursors[p].grid);
      step[p] = Load<F32>(cursors[p].grid + kLanes);
      if constexpr (kBlock > 0) cursors[p].grid += ptrdiff_t{2} * kLanes;
    }
    AOTC_NO_UNROLL
    for (; terms > 0; terms -= kBits == 4 ? 2 : 1) {
      const auto code = [&](int p) AOTC_INLINE_LAMBDA {
        return LoadLanes(cursors[p].codes, WholeVector{});
      };
      const auto on_grid = [&](I32 value, int p) AOTC_INLINE_LAMBDA {
        return (ToFloat(value) + lowest[p]) * step[p];
      };
      add_term([&](int p) AOTC_INLINE_LAMBDA {
        if constexpr (kBits == 16) {
          return HalvesToFloats(
              LoadLanes(reinterpret_cast<const int16_t*>(cursors[p].codes), WholeVector{}));
        } else {
          return on_grid(kBits == 4 ? code(p) & 15 : code(p), p);
        }
      });
      if (kBits == 4 && terms > 1)
        add_term([&](int p) AOTC_INLINE_LAMBDA { return on_grid(code(p) >> 4, p); });
      AOTC_UNROLL
      for (Cursor& cursor : cursors) cursor.codes += kCodeBytes;
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_LOW_BIT_WIDENING_H_
