// The int8 convolution engine for Cortex-M. The inputs of three pixels are widened once into
// scratch, interleaved so that one pointer walks them; every pair of channels then reads them.
//
// A step is two inputs of each pixel. In a run of inputs, each whole four make the steps (0, 2) and
// (1, 3), and the rest pair up in order. The weights are a scale for each channel, up to a multiple
// of four, then for each pair of channels two biases and a word for each step: its even bytes are
// the first channel's and its odd bytes the second's.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_DSP_GEMM_H_
#define AOTC_RUNTIME_KERNELS_ARCH_DSP_GEMM_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kDspPixels = 3;
inline constexpr int kDspUnrolledSteps = 4;

// These multiply the steps from `first` to `last` by each pair of channels, and write its two sums
// for each pixel until they reach `sums_end`. They return the next pair's weights. They are
// assembly because the loops need all 14 registers: r0 and r1 walk the weights and the steps, and
// the sums start at r3. The assembly saves those itself, since the compiler may have reserved some.
// A naked function would not do: gcc adds stack checks and profiling calls even to those.
using MultiplyPixels = const void*(const void* weights, const Pair* first, const Pair* last,
                                   int32_t* sums, const int32_t* sums_end);

// clang-format off
#define AOTC_DSP_MULTIPLY(Name, sums, copy_biases, four_steps)                                   \
  AOTC_NOINLINE inline const void* Name(const void* weights, const Pair* first, const Pair* last, \
                                        int32_t* to, const int32_t* sums_end) {                  \
    register const void* r0 __asm__("r0") = weights;                                             \
    register const Pair* r1 __asm__("r1") = first;                                               \
    register const Pair* r2 __asm__("r2") = last;                                                \
    register int32_t* r3 __asm__("r3") = to;                                                     \
    register const int32_t* r12 __asm__("r12") = sums_end;                                       \
    __asm__ volatile(                                                                            \
        "push {r1, r3-r12, lr}\n"                                                                \
        "1: ldm r0!, {r3, r4}\n" copy_biases                                                     \
        "2:\n" four_steps                                                                        \
        "cmp r1, r2\n bne 2b\n"                                                                  \
        "ldrd r1, r9, [sp]\n ldr r10, [sp, #40]\n stm r9!, {" sums "}\n str r9, [sp, #4]\n"      \
        "cmp r9, r10\n bne 1b\n"                                                                 \
        "pop {r1, r3-r12, lr}"                                                                   \
        : "+r"(r0), "+r"(r3) : "r"(r1), "r"(r2), "r"(r12) : "cc", "memory");                     \
    return r0;                                                                                   \
  }
// Splits a word of weights into lr and itself.
#define AOTC_DSP_SPLIT(word) "sxtb16 lr, " #word "\n sxtb16 " #word ", " #word ", ror #8\n"
#define AOTC_DSP_ADD(a, b, inputs, word)                                                         \
  "smlad " #a ", " #inputs ", lr, " #a "\n smlad " #b ", " #inputs ", " #word ", " #b "\n"

AOTC_DSP_MULTIPLY(MultiplyThreePixels, "r3-r8", "mov r5, r3\n mov r6, r4\n mov r7, r3\n mov r8, r4\n",
    ".rept 4\n ldr r12, [r0], #4\n ldm r1!, {r9-r11}\n"
    AOTC_DSP_SPLIT(r12)
    AOTC_DSP_ADD(r3, r4, r9, r12) AOTC_DSP_ADD(r5, r6, r10, r12) AOTC_DSP_ADD(r7, r8, r11, r12)
    ".endr\n")

AOTC_DSP_MULTIPLY(MultiplyTwoPixels, "r3-r6", "mov r5, r3\n mov r6, r4\n",
    ".rept 2\n ldm r0!, {r7, r8}\n ldm r1!, {r9-r12}\n"
    AOTC_DSP_SPLIT(r7) AOTC_DSP_ADD(r3, r4, r9, r7) AOTC_DSP_ADD(r5, r6, r10, r7)
    AOTC_DSP_SPLIT(r8) AOTC_DSP_ADD(r3, r4, r11, r8) AOTC_DSP_ADD(r5, r6, r12, r8)
    ".endr\n")

AOTC_DSP_MULTIPLY(MultiplyOnePixel, "r3, r4", "",
    "ldm r0!, {r5-r8}\n ldm r1!, {r9-r12}\n"
    AOTC_DSP_SPLIT(r5) AOTC_DSP_ADD(r3, r4, r9, r5)
    AOTC_DSP_SPLIT(r6) AOTC_DSP_ADD(r3, r4, r10, r6)
    AOTC_DSP_SPLIT(r7) AOTC_DSP_ADD(r3, r4, r11, r7)
    AOTC_DSP_SPLIT(r8) AOTC_DSP_ADD(r3, r4, r12, r8))

#undef AOTC_DSP_ADD
#undef AOTC_DSP_SPLIT
#undef AOTC_DSP_MULTIPLY
// clang-format on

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
  while ((to - first) % (kDspUnrolledSteps * kPixels) != 0) {
    each_pixel([&](int /*m*/, ptrdiff_t /*offset*/) AOTC_INLINE_LAMBDA { *to++ = 0; });
  }
  return to;
}

// Scratch starts with room for the steps of kDspPixels pixels, or of all if there are fewer.
template <bool kResidual, bool kFilterZeroPoint>
struct DspGemm {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;
  using Epilogue = Int8Epilogue<kResidual>;

  // Tiles run on from one line to the next, so short lines waste nothing.
  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Epilogue& epilogue, void* scratch) {
    Tile tile = {};
    for (int line = 0, pixel = 0, left = block.lines * block.pixels; left > 0;
         left -= tile.pixels) {
      tile.pixels = Lesser(left, kDspPixels);
      for (int m = 0; m < tile.pixels; ++m) {
        tile.inputs[m] = block.input_strides.At(block.input, line, pixel);
        tile.outputs[m] = block.output_strides.At(block.output, line, pixel);
        if (kResidual) tile.residuals[m] = block.side_strides.At(block.side, line, pixel);
        if (++pixel == block.pixels) pixel = 0, ++line;
      }
      Multiply(tile, block, weights, epilogue, static_cast<Pair*>(scratch));
    }
  }

 private:
  static constexpr int kChannelsAtOnce = 64;  // Their sums are on the stack.

  struct Tile {
    int pixels;
    const int8_t* inputs[kDspPixels];
    const char* residuals[kDspPixels];
    int8_t* outputs[kDspPixels];
    int32_t corrections[kDspPixels];
  };

  static AOTC_INLINE void Multiply(Tile& tile, const Block<int8_t, int8_t>& block,
                                   const void* weights, const Epilogue& epilogue, Pair* steps) {
    static constexpr decltype(WidenPixels<1>)* kWiden[] = {WidenPixels<1>, WidenPixels<2>,
                                                           WidenPixels<3>};
    static constexpr MultiplyPixels* kMultiply[] = {MultiplyOnePixel, MultiplyTwoPixels,
                                                    MultiplyThreePixels};
    const Pair* last = kWiden[tile.pixels - 1](tile.inputs, block.taps, steps);
    for (int m = 0; kFilterZeroPoint && m < tile.pixels; ++m) {
      I32 sum = 0;
      for (const Pair* step = steps; step != last; step += tile.pixels) {
        sum = DotPairs(sum, step[m], 0x00010001);
      }
      tile.corrections[m] = sum * -block.filter_zero_point;
    }

    const auto* scales = static_cast<const float*>(weights);
    weights = scales + RoundUp(block.channels, 4);
    int32_t sums[kChannelsAtOnce * kDspPixels];
    for (int first = 0; first < block.channels; first += kChannelsAtOnce) {
      const int channels = Lesser(kChannelsAtOnce, block.channels - first);
      weights = kMultiply[tile.pixels - 1](weights, steps, last, sums,
                                           sums + RoundUp(channels, 2) * tile.pixels);
      for (int m = 0; m < tile.pixels; ++m) {
        Finish(sums + 2 * m, 2 * tile.pixels, tile.corrections[m], scales + first,
               Advance(tile.residuals[m], first), tile.outputs[m] + first, channels, epilogue);
      }
    }
  }

  // One pixel, whose pairs of sums are `pair_step` apart.
  static AOTC_NOINLINE void Finish(const int32_t* sums, ptrdiff_t pair_step, int32_t correction,
                                   const float* scales, const char* residual, int8_t* output,
                                   int channels, const Epilogue& epilogue) {
    const Epilogue finisher = epilogue;  // A local copy, which no store can alias.
    const auto four = [&](int count) AOTC_INLINE_LAMBDA {
      const auto sum = [&](int v) AOTC_INLINE_LAMBDA -> I32 {
        if (v >= 2 && count <= 2) return 0;
        return sums[v / 2 * pair_step + v % 2] + (kFilterZeroPoint ? correction : 0);
      };
      const I32 values[] = {sum(0), sum(1), sum(2), sum(3)};
      finisher.Finish(values, {scales, 0}, residual, output, count);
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

#endif  // AOTC_RUNTIME_KERNELS_ARCH_DSP_GEMM_H_
