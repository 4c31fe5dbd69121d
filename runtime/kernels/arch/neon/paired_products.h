// The loop of runtime/kernels/arch/neon/gemm.h that adds two products in 16 bits before it widens
// them, so the filter must have no zero point and no weight of -128. The weights are two bytes for
// each channel, pair by pair of inputs. A pair is broadcast, so unlike in XNNPACK's kernels of this
// kind no sums run across lanes.
//
// It is in assembly: from intrinsics, gcc and clang add a fifth to a half more instructions, and
// put dependent ones side by side.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_PAIRED_PRODUCTS_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_PAIRED_PRODUCTS_H_

#include "runtime/kernels/arch/neon/products.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The operands of the assembly: the sums from %0 on, then `panel`, the pixels `a` to `d`, and
// `runs`.
// clang-format off
#define AOTC_FOUR_SUMS(a, b, c, d) "=&w"(a), "=&w"(b), "=&w"(c), "=&w"(d)
#define AOTC_ROW(row) AOTC_FOUR_SUMS((row)[0], (row)[1], (row)[2], (row)[3])
#define AOTC_TWO_ROWS(x, y) AOTC_FOUR_SUMS((x)[0], (x)[1], (y)[0], (y)[1])
#define AOTC_ONE_PIXEL [panel] "+r"(panel), [a] "+r"(a)
#define AOTC_FOUR_PIXELS AOTC_ONE_PIXEL, [b] "+r"(b), [c] "+r"(c), [d] "+r"(d)
#define AOTC_SKIP_FOUR AOTC_SKIP(a) AOTC_SKIP(b) AOTC_SKIP(c) AOTC_SKIP(d)

// Runs `step` over every four inputs of every tap. AOTC_LEFT counts the steps of a run, and then
// holds the distance that `skip` adds.
#define AOTC_EACH_STEP(step, skip)                                           \
  AOTC_FIELD(AOTC_ROWS, 0) AOTC_FIELD(AOTC_COLS, 1)                          \
  "0:" AOTC_FIELD(AOTC_LEFT, 2)                                              \
  "1:" AOTC_COUNT(AOTC_LEFT) step "bne 1b\n"                                 \
  AOTC_COUNT(AOTC_COLS) AOTC_FIELD(AOTC_LEFT, 3) "bne 2f\n"                  \
  AOTC_COUNT(AOTC_ROWS) "beq 3f\n"                                           \
  AOTC_FIELD(AOTC_COLS, 1) AOTC_FIELD(AOTC_LEFT, 4)                          \
  "2:" skip "b 0b\n"                                                         \
  "3:"
#define AOTC_FIELD(to, index) "ldr " to ", [%[runs], #" #index " * " AOTC_WORD "]\n"
#define AOTC_COUNT(counter) "subs " counter ", " counter ", #1\n"
#define AOTC_SKIP(pixel) "add %[" #pixel "], %[" #pixel "], " AOTC_LEFT "\n"
#define AOTC_PASS(bytes) "add %[panel], %[panel], #" #bytes "\n"

#if defined(__aarch64__)

#define AOTC_WORD "8"
#define AOTC_ROWS "x9"
#define AOTC_COLS "x10"
#define AOTC_LEFT "x11"
#define AOTC_CLOBBERS                                                                    \
  "memory", "cc", "x9", "x10", "x11", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7",    \
  "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15"
#define AOTC_BIAS(x, y, offset) "ldp %q" #x ", %q" #y ", [%[panel], #" #offset "]\n"
#define AOTC_PAIRS(x, y, pixel) "ld2r {v" #x ".8h, v" #y ".8h}, [%[" #pixel "]], #4\n"
#define AOTC_WEIGHTS(to, index) "ldr q" #to ", [%[panel], #" #index " * 16]\n"
#define AOTC_TWO(op, low, high, weights, pair)                  \
  #op " v" #low ".8h, v" #weights ".8b, v" #pair ".8b\n"        \
  #op "2 v" #high ".8h, v" #weights ".16b, v" #pair ".16b\n"
// Eight vectors of products are under way at once, which hides the Cortex-A53's latency.
#define AOTC_FIRST(op, w0, p0, w1, p1) AOTC_TWO(op, 8, 9, w0, p0) AOTC_TWO(op, 10, 11, w1, p1)
#define AOTC_SECOND(op, w0, p0, w1, p1) AOTC_TWO(op, 12, 13, w0, p0) AOTC_TWO(op, 14, 15, w1, p1)
#define AOTC_ADD(sum, products) "sadalp %" #sum ".4s, v" #products ".8h\n"
#define AOTC_WIDEN(a, b, c, d, e, f, g, h)                          \
  AOTC_ADD(a, 8) AOTC_ADD(b, 9) AOTC_ADD(c, 10) AOTC_ADD(d, 11)     \
  AOTC_ADD(e, 12) AOTC_ADD(f, 13) AOTC_ADD(g, 14) AOTC_ADD(h, 15)

AOTC_INLINE void SumPairs(const int8_t* a, const int8_t* b, const int8_t* c, const int8_t* d,
                          const RunSteps& runs, const int8_t* panel, I32 (&sums)[4][4]) {
  __asm__(
      AOTC_BIAS(0, 1, 0) AOTC_BIAS(2, 3, 32) AOTC_BIAS(4, 5, 0) AOTC_BIAS(6, 7, 32)
      AOTC_BIAS(8, 9, 0) AOTC_BIAS(10, 11, 32) AOTC_BIAS(12, 13, 0) AOTC_BIAS(14, 15, 32)
      AOTC_PASS(128)
      AOTC_EACH_STEP(
          AOTC_PAIRS(0, 1, a) AOTC_WEIGHTS(4, 0) AOTC_WEIGHTS(5, 1)
          AOTC_PAIRS(2, 3, b) AOTC_WEIGHTS(6, 2) AOTC_WEIGHTS(7, 3) AOTC_PASS(64)
          AOTC_FIRST(smull, 4, 0, 5, 0) AOTC_SECOND(smull, 4, 2, 5, 2)
          AOTC_FIRST(smlal, 6, 1, 7, 1) AOTC_PAIRS(0, 1, c)
          AOTC_SECOND(smlal, 6, 3, 7, 3) AOTC_PAIRS(2, 3, d)
          AOTC_WIDEN(0, 1, 2, 3, 4, 5, 6, 7)
          AOTC_FIRST(smull, 4, 0, 5, 0) AOTC_SECOND(smull, 4, 2, 5, 2)
          AOTC_FIRST(smlal, 6, 1, 7, 1) AOTC_SECOND(smlal, 6, 3, 7, 3)
          AOTC_WIDEN(8, 9, 10, 11, 12, 13, 14, 15),
          AOTC_SKIP_FOUR)
      : AOTC_ROW(sums[0]), AOTC_ROW(sums[1]), AOTC_ROW(sums[2]), AOTC_ROW(sums[3]),
        AOTC_FOUR_PIXELS
      : [runs] "r"(&runs) : AOTC_CLOBBERS);
}

AOTC_INLINE void SumPairs(const int8_t* a, const int8_t* b, const int8_t* c, const int8_t* d,
                          const RunSteps& runs, const int8_t* panel, I32 (&sums)[4][2]) {
  __asm__(
      AOTC_BIAS(0, 1, 0) AOTC_BIAS(2, 3, 0) AOTC_BIAS(4, 5, 0) AOTC_BIAS(6, 7, 0)
      AOTC_PASS(64)
      AOTC_EACH_STEP(
          AOTC_WEIGHTS(16, 0) AOTC_PAIRS(0, 1, a) AOTC_PAIRS(2, 3, b)
          AOTC_PAIRS(4, 5, c) AOTC_PAIRS(6, 7, d) AOTC_WEIGHTS(17, 1) AOTC_PASS(32)
          AOTC_FIRST(smull, 16, 0, 16, 2) AOTC_SECOND(smull, 16, 4, 16, 6)
          AOTC_FIRST(smlal, 17, 1, 17, 3) AOTC_SECOND(smlal, 17, 5, 17, 7)
          AOTC_WIDEN(0, 1, 2, 3, 4, 5, 6, 7),
          AOTC_SKIP_FOUR)
      : AOTC_TWO_ROWS(sums[0], sums[1]), AOTC_TWO_ROWS(sums[2], sums[3]), AOTC_FOUR_PIXELS
      : [runs] "r"(&runs) : AOTC_CLOBBERS, "v16", "v17");
}

AOTC_INLINE void SumPairs(const int8_t* a, const RunSteps& runs, const int8_t* panel,
                          I32 (&sums)[8]) {
  __asm__(
      AOTC_BIAS(0, 1, 0) AOTC_BIAS(2, 3, 32) AOTC_BIAS(4, 5, 64) AOTC_BIAS(6, 7, 96)
      AOTC_PASS(256)
      AOTC_EACH_STEP(
          AOTC_PAIRS(0, 1, a) AOTC_WEIGHTS(2, 0) AOTC_WEIGHTS(3, 1) AOTC_WEIGHTS(4, 2)
          AOTC_WEIGHTS(5, 3) AOTC_WEIGHTS(6, 4) AOTC_WEIGHTS(7, 5) AOTC_WEIGHTS(16, 6)
          AOTC_WEIGHTS(17, 7) AOTC_PASS(128)
          AOTC_FIRST(smull, 2, 0, 3, 0) AOTC_SECOND(smull, 4, 0, 5, 0)
          AOTC_FIRST(smlal, 6, 1, 7, 1) AOTC_SECOND(smlal, 16, 1, 17, 1)
          AOTC_WIDEN(0, 1, 2, 3, 4, 5, 6, 7),
          AOTC_SKIP(a))
      : AOTC_ROW(sums), AOTC_ROW(sums + 4), AOTC_ONE_PIXEL
      : [runs] "r"(&runs) : AOTC_CLOBBERS, "v16", "v17");
}

#undef AOTC_FIRST
#undef AOTC_SECOND
#undef AOTC_ADD

#else

#define AOTC_WORD "4"
#define AOTC_ROWS "r4"
#define AOTC_COLS "r5"
#define AOTC_LEFT "r12"
#define AOTC_CLOBBERS \
  "memory", "cc", "r4", "r5", "r12", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"
#define AOTC_BIAS(sum) "vld1.32 {%e" #sum ", %f" #sum "}, [%[panel]]!\n"
#define AOTC_COPY(to, from) "vmov %q" #to ", %q" #from "\n"
#define AOTC_PAIRS(x, y, pixel) "vld2.16 {d" #x "[], d" #y "[]}, [%[" #pixel "]]!\n"
#define AOTC_WEIGHTS(first, last) "vld1.8 {d" #first "-d" #last "}, [%[panel]]!\n"
#define AOTC_TWO(op, low, high, w0, w1, pair) \
  #op ".s8 q" #low ", d" #w0 ", d" #pair "\n" #op ".s8 q" #high ", d" #w1 ", d" #pair "\n"
#define AOTC_WIDEN(a, b, c, d)                              \
  "vpadal.s16 %q" #a ", q4\n vpadal.s16 %q" #b ", q5\n"     \
  "vpadal.s16 %q" #c ", q6\n vpadal.s16 %q" #d ", q7\n"
#define AOTC_TWO_PIXELS                                             \
  AOTC_TWO(vmull, 4, 5, 4, 5, 0) AOTC_TWO(vmull, 6, 7, 4, 5, 2)     \
  AOTC_TWO(vmlal, 4, 5, 6, 7, 1) AOTC_TWO(vmlal, 6, 7, 6, 7, 3)

#if !defined(__OPTIMIZE__) && !defined(__clang__)
__attribute__((optimize("O1")))  // Unoptimized Thumb code has too few registers for the operands.
#endif
AOTC_INLINE void SumPairs(const int8_t* a, const int8_t* b, const int8_t* c, const int8_t* d,
                          const RunSteps& runs, const int8_t* panel, I32 (&sums)[4][2]) {
  __asm__(
      AOTC_BIAS(0) AOTC_BIAS(1) AOTC_PASS(32) AOTC_COPY(2, 0) AOTC_COPY(3, 1)
      AOTC_COPY(4, 0) AOTC_COPY(5, 1) AOTC_COPY(6, 0) AOTC_COPY(7, 1)
      AOTC_EACH_STEP(
          AOTC_PAIRS(0, 1, a) AOTC_WEIGHTS(4, 7) AOTC_PAIRS(2, 3, b) AOTC_TWO_PIXELS
          AOTC_PAIRS(0, 1, c) AOTC_PAIRS(2, 3, d) AOTC_WIDEN(0, 1, 2, 3)
          AOTC_TWO_PIXELS AOTC_WIDEN(4, 5, 6, 7),
          AOTC_SKIP_FOUR)
      : AOTC_TWO_ROWS(sums[0], sums[1]), AOTC_TWO_ROWS(sums[2], sums[3]), AOTC_FOUR_PIXELS
      : [runs] "r"(&runs) : AOTC_CLOBBERS);
}

AOTC_INLINE void SumPairs(const int8_t* a, const RunSteps& runs, const int8_t* panel,
                          I32 (&sums)[4]) {
  __asm__(
      AOTC_BIAS(0) AOTC_BIAS(1) AOTC_BIAS(2) AOTC_BIAS(3) AOTC_PASS(64)
      AOTC_EACH_STEP(
          AOTC_PAIRS(0, 1, a) AOTC_WEIGHTS(4, 7) AOTC_WEIGHTS(16, 19)
          AOTC_TWO(vmull, 4, 5, 4, 5, 0) AOTC_TWO(vmull, 6, 7, 6, 7, 0)
          AOTC_TWO(vmlal, 4, 5, 16, 17, 1) AOTC_TWO(vmlal, 6, 7, 18, 19, 1)
          AOTC_WIDEN(0, 1, 2, 3),
          AOTC_SKIP(a))
      : AOTC_ROW(sums), AOTC_ONE_PIXEL
      : [runs] "r"(&runs) : AOTC_CLOBBERS, "q8", "q9");
}

#undef AOTC_COPY
#undef AOTC_TWO_PIXELS

#endif
// clang-format on

#undef AOTC_BIAS
#undef AOTC_CLOBBERS
#undef AOTC_COLS
#undef AOTC_COUNT
#undef AOTC_EACH_STEP
#undef AOTC_FIELD
#undef AOTC_FOUR_PIXELS
#undef AOTC_FOUR_SUMS
#undef AOTC_LEFT
#undef AOTC_ONE_PIXEL
#undef AOTC_PAIRS
#undef AOTC_PASS
#undef AOTC_ROW
#undef AOTC_ROWS
#undef AOTC_SKIP
#undef AOTC_SKIP_FOUR
#undef AOTC_TWO
#undef AOTC_TWO_ROWS
#undef AOTC_WEIGHTS
#undef AOTC_WIDEN
#undef AOTC_WORD

struct PairedProducts {
  template <int kPixels, int kVectors>
  static AOTC_INLINE void Sum(const int8_t* input, const ptrdiff_t (&offsets)[kPixels],
                              const RunSteps& runs, const int8_t* panel, int8_t /*zero_point*/,
                              I32 (&sums)[kPixels][kVectors]) {
    if constexpr (kPixels == 1) {
      SumPairs(input, runs, panel, sums[0]);
    } else {
      SumPairs(input, input + offsets[1], input + offsets[2], input + offsets[3], runs, panel,
               sums);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_PAIRED_PRODUCTS_H_
