/* Comes first in each of a model's C and C++ files, and undoes what a project's flags and forced
   includes would do to it. Integer results, rounding by a large constant, and tests for NaN and
   infinity all need each float operation done as written. */
#ifndef AOTC_RUNTIME_CORE_PROLOGUE_H_
#define AOTC_RUNTIME_CORE_PROLOGUE_H_

/* Arduino.h makes macros of these, and windows.h of the first two. */
#undef min
#undef max
#undef abs
#undef round
#undef constrain
#undef sq
#undef bit
#undef word
#undef radians
#undef degrees

#if !defined(__clang__)

/* One pragma, because a second would start again from the command line. */
#pragma GCC optimize("no-fast-math", "no-math-errno", "fp-contract=off")
#undef __FAST_MATH__ /* With it, ARMv7's intrinsics would now work on one lane at a time. */

#else

/* Under -Os and the like it declines some hints to unroll, and warns of each. */
#pragma clang diagnostic ignored "-Wpass-failed"

/* Clang's pragmas undo its defaults, but not all of its flags. */
#define AOTC_UNSAFE_MATH \
  "this model needs IEEE arithmetic: add -ffp-contract=off -fno-fast-math after your other flags"

#pragma clang fp contract(off)
#if __clang_major__ >= 12
#pragma clang fp reassociate(off)
#endif

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#pragma GCC error AOTC_UNSAFE_MATH
#elif !defined(__OPTIMIZE__) && __clang_major__ >= 15 && __FLT_EVAL_METHOD__ <= 0
#pragma clang fp eval_method(source) /* An error here asks for -fno-fast-math after your flags. */
#elif defined(__OPTIMIZE__) && !defined(__wasm__)

/* No macro tells of the other flags. Two values share a register only if the optimizer took them
   for equal, and the assembler can see that. */
#define AOTC_EXPECT_DISTINCT(a, b)                                                      \
  do {                                                                                  \
    const union {                                                                       \
      float value;                                                                      \
      __UINT32_TYPE__ bits;                                                             \
    } first = {a}, second = {b};                                                        \
    const __UINTPTR_TYPE__ left = first.bits, right = second.bits;                      \
    __asm__ volatile(".ifc %0,%1\n.error \"" AOTC_UNSAFE_MATH "\"\n.endif" ::"r"(left), \
                     "r"(right));                                                       \
  } while (0)

/* Never called. */
__attribute__((used)) static void aotc_check_arithmetic(float x, float y, float z) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__riscv_flen)
  AOTC_EXPECT_DISTINCT(x * y + z, __builtin_fmaf(x, y, z));
#endif
  AOTC_EXPECT_DISTINCT(x / 3.0F, x * (1.0F / 3));
  AOTC_EXPECT_DISTINCT(x + 0.0F, x);
  AOTC_EXPECT_DISTINCT(__builtin_isnan(z) ? y : x, x);
  AOTC_EXPECT_DISTINCT(__builtin_isinf(z) ? y : x, x);
}

#undef AOTC_EXPECT_DISTINCT
#endif
#undef AOTC_UNSAFE_MATH
#endif

#endif /* AOTC_RUNTIME_CORE_PROLOGUE_H_ */
