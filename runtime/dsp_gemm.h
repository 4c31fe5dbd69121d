// The int8 convolution engine for Cortex-M. The inputs of three pixels are widened once into
// scratch, interleaved so that one pointer walks them; every pair of channels then reads them.
//
// A step is two inputs of each pixel. In a run of inputs, each whole four make the steps (0, 2) and
// (1, 3), and the rest pair up in order. The weights are a scale for each channel, up to a multiple
// of four, then for each pair of channels two biases and a word for each step: its even bytes are
// the first channel's and its odd bytes the second's.
#ifndef AOTC_RUNTIME_DSP_GEMM_H_
#define AOTC_RUNTIME_DSP_GEMM_H_

#include "runtime/conv.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kDspPixels = 3;
inline constexpr int kDspUnrolledSteps = 4;

// Both functions multiply the steps from `first` to `last` by each pair of channels, and write its
// two sums for each pixel until they reach `sums_end`. They return the next pair's weights. They
// are assembly because the loops need all 14 registers.
#define AOTC_DSP_PARAMETERS                                                                \
  const void* /*weights*/, const Pair* /*first*/, const Pair* /*last*/, int32_t* /*sums*/, \
      const int32_t* /*sums_end*/

inline __attribute__((naked, noinline)) const void* MultiplyThreePixels(AOTC_DSP_PARAMETERS) {
  __asm__(R"(
    push {r1, r3, r4-r11, lr}
1:  ldm r0!, {r3, r4}
    mov r5, r3
    mov r6, r4
    mov r7, r3
    mov r8, r4
2:
    .rept 4
    ldr lr, [r0], #4
    ldm r1!, {r9-r11}
    sxtb16 r12, lr
    sxtb16 lr, lr, ror #8
    smlad r3, r9, r12, r3
    smlad r4, r9, lr, r4
    smlad r5, r10, r12, r5
    smlad r6, r10, lr, r6
    smlad r7, r11, r12, r7
    smlad r8, r11, lr, r8
    .endr
    cmp r1, r2
    bne 2b
    ldrd r1, r9, [sp]
    ldr r10, [sp, #44]
    stm r9!, {r3-r8}
    str r9, [sp, #4]
    cmp r9, r10
    bne 1b
    pop {r1, r3, r4-r11, pc}
  )");
}

inline __attribute__((naked, noinline)) const void* MultiplyOnePixel(AOTC_DSP_PARAMETERS) {
  __asm__(R"(
    push {r1, r3, r4-r11, lr}
1:  ldm r0!, {r3, r4}
2:  ldm r0!, {r5-r8}
    ldm r1!, {r9-r12}
    sxtb16 lr, r5
    sxtb16 r5, r5, ror #8
    smlad r3, r9, lr, r3
    smlad r4, r9, r5, r4
    sxtb16 lr, r6
    sxtb16 r6, r6, ror #8
    smlad r3, r10, lr, r3
    smlad r4, r10, r6, r4
    sxtb16 lr, r7
    sxtb16 r7, r7, ror #8
    smlad r3, r11, lr, r3
    smlad r4, r11, r7, r4
    sxtb16 lr, r8
    sxtb16 r8, r8, ror #8
    smlad r3, r12, lr, r3
    smlad r4, r12, r8, r4
    cmp r1, r2
    bne 2b
    ldrd r1, r9, [sp]
    ldr r10, [sp, #44]
    stm r9!, {r3, r4}
    str r9, [sp, #4]
    cmp r9, r10
    bne 1b
    pop {r1, r3, r4-r11, pc}
  )");
}

#undef AOTC_DSP_PARAMETERS

// Returns the end of the steps, which zeros fill to a whole turn of the loop.
template <int kPixels>
AOTC_NOINLINE const Pair* WidenPixels(const int8_t* const* pixels, const Taps& taps, Pair* first) {
  Pair* to = first;
  const ptrdiff_t second = kPixels > 1 ? pixels[1] - pixels[0] : 0;
  const ptrdiff_t third = kPixels > 2 ? pixels[2] - pixels[0] : 0;
  const ptrdiff_t offsets[] = {0, second, third};
  const auto each_pixel = [&](auto body) AOTC_INLINE_LAMBDA {
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) body(m, offsets[m]);
  };
  for (int row = 0; row < taps.rows; ++row) {
    for (int col = 0; col < taps.cols; ++col) {
      const int8_t* from = pixels[0] + row * taps.row_step + col * taps.col_step;
      const int depth = taps.depth;
      for (const int8_t* stop = from + (depth & ~3); from != stop; from += 4, to += 2 * kPixels) {
        each_pixel([&](int m, ptrdiff_t offset) AOTC_INLINE_LAMBDA {
          const auto word = Load<uint32_t>(from + offset);
          to[m] = EvenBytes(word);
          to[kPixels + m] = OddBytes(word);
        });
      }
      if (depth & 2) {
        each_pixel([&](int /*m*/, ptrdiff_t offset) AOTC_INLINE_LAMBDA {
          const uint32_t two = Load<uint16_t>(from + offset);
          *to++ = EvenBytes((two & 0xFF) | (two << 8));
        });
        from += 2;
      }
      if (depth & 1) {
        each_pixel([&](int /*m*/, ptrdiff_t offset)
                       AOTC_INLINE_LAMBDA { *to++ = static_cast<uint16_t>(from[offset]); });
      }
    }
  }
  // Three is odd, so the words are a multiple of four when the steps are.
  while ((to - first) % kDspUnrolledSteps != 0) {
    each_pixel([&](int /*m*/, ptrdiff_t /*offset*/) AOTC_INLINE_LAMBDA { *to++ = 0; });
  }
  return to;
}

struct DspStage {
  Int8Limits limits;
  int8_t filter_zero_point;
  Int8Sum residual;  // a is this layer's result; b is the residual.
};

// Scratch starts with room for the steps of kDspPixels pixels, or of one if that is all there are.
template <bool kResidual, bool kFilterZeroPoint>
struct DspGemm {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;
  using Stage = DspStage;

  // Tiles run on from one line to the next, so short lines waste nothing.
  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Stage& stage, void* scratch) {
    Tile tile = {};
    for (int line = 0, pixel = 0, left = block.lines * block.pixels; left > 0;
         left -= tile.pixels) {
      tile.pixels = left >= kDspPixels ? kDspPixels : 1;
      for (int m = 0; m < tile.pixels; ++m) {
        tile.inputs[m] = block.input_strides.At(block.input, line, pixel);
        tile.outputs[m] = block.output_strides.At(block.output, line, pixel);
        if (kResidual) tile.residuals[m] = block.residual_strides.At(block.residual, line, pixel);
        if (++pixel == block.pixels) pixel = 0, ++line;
      }
      Multiply(tile, block, weights, stage, static_cast<Pair*>(scratch));
    }
  }

 private:
  static constexpr int kChannelsAtOnce = 64;  // Their sums are on the stack.

  struct Tile {
    int pixels;
    const int8_t* inputs[kDspPixels];
    const int8_t* residuals[kDspPixels];
    int8_t* outputs[kDspPixels];
    int32_t corrections[kDspPixels];
  };

  static AOTC_INLINE void Multiply(Tile& tile, const Block<int8_t, int8_t>& block,
                                   const void* weights, const Stage& stage, Pair* steps) {
    const bool whole = tile.pixels == kDspPixels;
    const Pair* last =
        (whole ? WidenPixels<kDspPixels> : WidenPixels<1>)(tile.inputs, block.taps, steps);
    for (int m = 0; kFilterZeroPoint && m < tile.pixels; ++m) {
      I32 sum = 0;
      for (const Pair* step = steps; step != last; step += tile.pixels) {
        sum = DotPairs(sum, step[m], 0x00010001);
      }
      tile.corrections[m] = sum * -stage.filter_zero_point;
    }

    const auto* scales = static_cast<const float*>(weights);
    weights = scales + RoundUp(block.channels, 4);
    int32_t sums[kChannelsAtOnce * kDspPixels];
    for (int first = 0; first < block.channels; first += kChannelsAtOnce) {
      const int channels = Lesser(kChannelsAtOnce, block.channels - first);
      weights = (whole ? MultiplyThreePixels : MultiplyOnePixel)(
          weights, steps, last, sums, sums + RoundUp(channels, 2) * tile.pixels);
      for (int m = 0; m < tile.pixels; ++m) {
        Finish(sums + 2 * m, 2 * tile.pixels, tile.corrections[m], scales + first,
               Advance(tile.residuals[m], first), tile.outputs[m] + first, channels, stage);
      }
    }
  }

  // One pixel, whose pairs of sums are `pair_step` apart.
  static AOTC_NOINLINE void Finish(const int32_t* sums, ptrdiff_t pair_step, int32_t correction,
                                   const float* scales, const int8_t* residual, int8_t* output,
                                   int channels, const Stage& stage) {
    const Int8Limits limits = stage.limits;
    const Int8Sum addition = stage.residual;
    const auto four = [&](int count) AOTC_INLINE_LAMBDA {
      Bytes result = limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
        const I32 sum = v < 2 || count > 2 ? sums[v / 2 * pair_step + v % 2] : 0;
        return Requantize(kFilterZeroPoint ? sum + correction : sum, scales[v]);
      });
      if constexpr (kResidual) {
        result = addition.limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
          return addition.Add(static_cast<int8_t>(result.word >> 8 * v),
                              v < count ? residual[v] : 0);
        });
      }
      StoreFirst<4>(output, result, count);
    };
    for (const int8_t* stop = output + (channels & ~3); output != stop; output += 4) {
      four(4);
      sums += 2 * pair_step;
      scales += 4;
      residual = Advance(residual, 4);
    }
    if (channels & 3) four(channels & 3);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_DSP_GEMM_H_
