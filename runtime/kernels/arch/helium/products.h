// Products for runtime/kernels/micro/gemm.h on Helium, whose dot products end in ordinary
// registers. There are eight of those: for four pixels by two channels, or one pixel by eight.
//
// A step is one vector of each pixel's inputs. A panel has each step's weights for all of its
// channels in turn.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_HELIUM_PRODUCTS_H_
#define AOTC_RUNTIME_KERNELS_ARCH_HELIUM_PRODUCTS_H_

#include "runtime/kernels/arch/helium/estimates.h"
#include "runtime/kernels/micro/gemm.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The loop is assembly because compilers leave too few even registers, and it saves those itself.
// r1, r3 and r5 walk the weights, the steps and the sums. kFirst steps come before a loop of
// kUnrolled, if any. The first of them needs no sums to start from. Up to four vectors of their
// inputs stay in q4 to q7.
// clang-format off
#define AOTC_HELIUM_WEIGHTS(q)                                                                    \
  ".if %c[wide]\n vldrb.s16 " #q ", [r1], #8\n.else\n vldrw.u32 " #q ", [r1], #16\n.endif\n"
#define AOTC_HELIUM_DOT(dot, sum, a, b)                                                           \
  ".if %c[wide]\n" dot ".s16 " #sum ", " #a ", " #b "\n.else\n" dot ".s8 " #sum ", " #a ", " #b "\n.endif\n"
#define AOTC_HELIUM_PIXEL(dot, loads, index, q, first, second)                                    \
  ".if %c[pixels] > " #index "\n"                                                                 \
  ".if " #loads "\n vldrw.u32 " #q ", [r3, #16 * " #index " - 64]\n.endif\n"                      \
  AOTC_HELIUM_DOT(dot, first, q0, q) AOTC_HELIUM_DOT(dot, second, q1, q) ".endif\n"
#define AOTC_HELIUM_CHANNEL(dot, sum, q, a) AOTC_HELIUM_WEIGHTS(q) AOTC_HELIUM_DOT(dot, sum, q, a)
#define AOTC_HELIUM_PRODUCTS(dot, loads, a, b, c, d)                                              \
  AOTC_HELIUM_CHANNEL(dot, r0, q0, a) AOTC_HELIUM_CHANNEL(dot, r2, q1, a)                         \
  ".if %c[width] == 2\n"                                                                          \
  AOTC_HELIUM_PIXEL(dot, loads, 1, b, r4, r6) AOTC_HELIUM_PIXEL(dot, loads, 2, c, r8, r10)        \
  AOTC_HELIUM_PIXEL(dot, loads, 3, d, r12, lr)                                                    \
  ".else\n"                                                                                       \
  AOTC_HELIUM_CHANNEL(dot, r4, q0, a) AOTC_HELIUM_CHANNEL(dot, r6, q1, a)                         \
  AOTC_HELIUM_CHANNEL(dot, r8, q0, a) AOTC_HELIUM_CHANNEL(dot, r10, q1, a)                        \
  AOTC_HELIUM_CHANNEL(dot, r12, q0, a) AOTC_HELIUM_CHANNEL(dot, lr, q1, a)                        \
  ".endif\n"
#define AOTC_HELIUM_STEP                                                                          \
  "vldrw.u32 q2, [r3], #128 / %c[width]\n" AOTC_HELIUM_PRODUCTS("vmladava", 1, q2, q3, q2, q3)
#define AOTC_HELIUM_HELD_STEP(index, q)                                                           \
  ".if %c[first] - %c[streamed] > " #index "\n" AOTC_HELIUM_PRODUCTS("vmladava", 0, q, q, q, q) ".endif\n"

template <bool kWide, int kPixels, int kWidth, int kFirst, int kUnrolled>
AOTC_NOINLINE const void* MultiplySteps(const void* weights, const char* begin, const char* end,
                                        int32_t* sums, const int32_t* sums_end) {
  register const char* r0 __asm__("r0") = begin;
  register const void* r1 __asm__("r1") = weights;
  register const char* r2 __asm__("r2") = end;
  register int32_t* r3 __asm__("r3") = sums;
  register const int32_t* r4 __asm__("r4") = sums_end;
  __asm__ volatile(
      "push {r0, r2-r12, lr}\n mov r9, r2\n mov r5, r3\n mov r11, r4\n"
      ".irp q, 4, 5, 6, 7\n.if %c[held] > \\q - 4\n vldrw.u32 q\\q, [r0, #16 * \\q - 64]\n.endif\n.endr\n"
      "add r7, r0, #%c[rest]\n"
      "1: .if %c[unrolled] + %c[streamed]\n mov r3, r7\n.endif\n"
      AOTC_HELIUM_PRODUCTS("vmladav", 0, q4, q5, q6, q7)
      AOTC_HELIUM_HELD_STEP(1, q5) AOTC_HELIUM_HELD_STEP(2, q6) AOTC_HELIUM_HELD_STEP(3, q7)
      ".rept %c[streamed]\n" AOTC_HELIUM_STEP ".endr\n"
      ".if %c[unrolled] == 1\n cmp r3, r9\n beq 3f\n.endif\n"
      ".if %c[unrolled]\n"
      "2: .rept %c[unrolled]\n" AOTC_HELIUM_STEP ".endr\n cmp r3, r9\n bne 2b\n"
      ".endif\n"
      "3: .if %c[width] == 2\n"
      ".if %c[pixels] > 1\n strd r4, r6, [r5, #%c[row]]\n.endif\n"
      ".if %c[pixels] > 2\n strd r8, r10, [r5, #2 * %c[row]]\n.endif\n"
      ".if %c[pixels] > 3\n strd r12, lr, [r5, #3 * %c[row]]\n.endif\n"
      "strd r0, r2, [r5], #8\n"
      ".else\n stm r5!, {r0, r2, r4, r6, r8, r10, r12, lr}\n.endif\n"
      "cmp r5, r11\n blo 1b\n"
      "pop {r0, r2-r12, lr}"
      : "+r"(r1)
      : "r"(r0), "r"(r2), "r"(r3), "r"(r4), [wide] "n"(kWide ? 1 : 0), [pixels] "n"(kPixels),
        [width] "n"(kWidth), [first] "n"(kFirst), [unrolled] "n"(kUnrolled), [row] "n"(4 * kHeliumChannels),
        [held] "n"(kWidth == 2 ? kPixels : kFirst), [rest] "n"(kWidth == 2 ? 64 : 16 * kFirst),
        [streamed] "n"(kWidth == 2 ? kFirst - 1 : 0)
      : "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "cc", "memory");
  return r1;
}

#undef AOTC_HELIUM_HELD_STEP
#undef AOTC_HELIUM_STEP
#undef AOTC_HELIUM_PRODUCTS
#undef AOTC_HELIUM_CHANNEL
#undef AOTC_HELIUM_PIXEL
#undef AOTC_HELIUM_DOT
#undef AOTC_HELIUM_WEIGHTS
// clang-format on

// Copies the next run of each pixel, and moves `runs` on by whole vectors. The copies' vectors are
// `spacing` apart, and each pixel's next follows at kStep. Returns where further ones would go.
template <int kStep, int kPixels>
AOTC_INLINE char* CopyRuns(const char* (&runs)[kPixels], int bytes, char* to, ptrdiff_t spacing) {
  if constexpr (kPixels == 1) {
    CopyVectors(to, runs[0], bytes);
    runs[0] += (bytes + 15) & -16, to += (bytes + 15) & -16;
  } else {
    __asm__ volatile(
        ".macro aotc_copy from, pixel\n vldrb.u8 q0, [\\from], #16\n"
        ".if %c7 == 64\n vstrb.8 q0, [%4], #16\n"
        ".elseif \\pixel < 3\n vstrb.8 q0, [%4]\n add %4, %6\n"
        ".else\n vstrb.8 q0, [%4], #16\n sub %4, %4, %6, lsl #1\n sub %4, %4, %6\n.endif\n.endm\n"
        "dlstp.8 lr, %5\n"
        "1: aotc_copy %0, 0\n aotc_copy %1, 1\n aotc_copy %2, 2\n aotc_copy %3, 3\n"
        "letp lr, 1b\n.purgem aotc_copy"
        : "+&r"(runs[0]), "+&r"(runs[1]), "+&r"(runs[2]), "+&r"(runs[3]), "+&r"(to)
        : "r"(bytes), "r"(kStep == 64 ? bytes : spacing), "n"(kStep)
        : "q0", "lr", "memory");
  }
  return to;
}

// With kJoins, runs that end within a vector are first joined in a row for each pixel, after the
// steps. Filler has weights of zero, so it may meet anything.
template <int kPixels, bool kJoins, typename Input>
AOTC_NOINLINE const char* GatherRuns(const Input* const* inputs, const Taps& taps, char* scratch) {
  constexpr int kStep = kVectorBytes * kPixels;
  const int bytes = taps.depth * sizeof(Input), whole = (bytes + 15) & -16;
  const int row = (taps.rows * taps.cols * bytes + 15) & -16;
  const char* runs[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) runs[m] = reinterpret_cast<const char*>(inputs[m]);
  char* to = kJoins ? scratch + kPixels * row : scratch;
  const auto copy = [&](ptrdiff_t step) AOTC_INLINE_LAMBDA {
    to = kJoins ? CopyRuns<kVectorBytes>(runs, bytes, to, row) + (bytes - whole)
                : CopyRuns<kStep>(runs, bytes, to, 0);
    AOTC_UNROLL
    for (const char*& run : runs) run = Advance(run, step * sizeof(Input) - whole), Pin(run);
  };
  const ptrdiff_t last_step = taps.row_step - (taps.cols - 1) * taps.col_step;
  int rows = taps.rows;
  do {
    for (int cols = taps.cols; __builtin_expect(cols > 1, 0); --cols) copy(taps.col_step);
    copy(last_step);
  } while (--rows > 0);
  if (!kJoins) return to;
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) runs[m] = scratch + (kPixels + m) * row;
  return CopyRuns<kStep>(runs, row, scratch, 0);
}

template <int kPixels, typename Input>
AOTC_NOINLINE const char* GatherRun(const Input* const* inputs, int depth, char* scratch) {
  const char* runs[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) runs[m] = reinterpret_cast<const char*>(inputs[m]);
  return CopyRuns<kVectorBytes * kPixels>(runs, depth * sizeof(Input), scratch, 0);
}

template <int kTilePixels>
struct SumsByPixel {
  static constexpr int kPixels = kTilePixels;
  static constexpr int kStep = kLanes;
  static constexpr bool kLacksBias = true;
  static constexpr int kGroup = 1;

  static AOTC_INLINE void Read(const int32_t* words, int first, I32 (&sums)[1]) {
    constexpr int kMiddle = (kPixels - 1) * kHeliumChannels / 2;  // Offsets reach 127 words.
    const int32_t* middle = words + kMiddle;
    if (__builtin_constant_p(first)) __asm__("" : "+r"(middle));
    sums[0] = LoadAligned<I32>(middle + (first * kHeliumChannels - kMiddle));
  }

  template <Clamping kClamping, bool kCorrects, typename Epilogue>
  static AOTC_INLINE bool Estimate(const int32_t* words, const int32_t* rows, int channels,
                                   const TileResults<int8_t>& tile, const Epilogue& epilogue) {
    return TileEstimator<kPixels, kClamping, kCorrects>::Run(words, rows, tile, epilogue.limits,
                                                             channels);
  }
};

// kTilePixels is 4 or 1. After kFirstSteps, the steps must be a multiple of 4, and none unless
// kLoops.
template <typename In, int kTilePixels, int kFirstSteps, bool kLoops>
struct HeliumProducts {
  using Input = In;
  using Sums = SumsByPixel<kTilePixels>;
  static constexpr int kChannels = kHeliumChannels;
  static constexpr int kOffset = 0;

  static const char* Gather(const In* const* inputs, int /*pixels*/, const Taps& taps,
                            char* scratch) {
    if (taps.rows * taps.cols == 1) return GatherRun<kTilePixels>(inputs, taps.depth, scratch);
    return taps.depth * sizeof(In) % kVectorBytes == 0
               ? GatherRuns<kTilePixels, false>(inputs, taps, scratch)
               : GatherRuns<kTilePixels, true>(inputs, taps, scratch);
  }

  static const void* Multiply(const void* panels, const Gathered& gathered, int channels,
                              int32_t* words) {
    constexpr bool kWide = sizeof(In) == 2;
    constexpr int kWidth = 8 / kTilePixels;
    constexpr int kUnrolled = kLoops ? 4 : 0;
    auto* multiply = MultiplySteps<kWide, kTilePixels, kWidth, kFirstSteps, kUnrolled>;
    if constexpr (kTilePixels == 4) {
      if (gathered.pixels == 1) multiply = MultiplySteps<kWide, 1, 2, 1, 1>;
      if (gathered.pixels == 2) multiply = MultiplySteps<kWide, 2, 2, 1, 1>;
    }
    return multiply(panels, gathered.begin, gathered.end, words, words + channels);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_HELIUM_PRODUCTS_H_
