// The inner loop of float tiles on Helium, whose products take one operand from an ordinary
// register.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_HELIUM_FLOATS_H_
#define AOTC_RUNTIME_KERNELS_ARCH_HELIUM_FLOATS_H_

#include "runtime/kernels/conv/gemm.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

#if defined(AOTC_HELIUM_FLOAT)

// Adds `depth` products for the pixels at input + offsets[m]. Returns the next weights.
template <int kPixels, int kVectors>
AOTC_INLINE const float* AddFloatRun(const float* input, const ptrdiff_t (&offsets)[kPixels],
                                     int depth, const float* weights,
                                     F32 (&sums)[kPixels][kVectors]) {
  const float* inputs[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) inputs[m] = input + offsets[m];
  const auto step = [&]() AOTC_INLINE_LAMBDA {
    F32 columns[kVectors];
    AOTC_UNROLL
    for (F32& column : columns)
      __asm__ volatile("vldrw.u32 %q0, [%1], #16" : "=w"(column), "+r"(weights) : : "memory");
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      uint32_t bits;
      __asm__ volatile("ldr %0, [%1], #4" : "=&r"(bits), "+r"(inputs[m]) : : "memory");
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[m][v] = MulAddBits(bits, columns[v], sums[m][v]);
    }
  };
  AOTC_NO_UNROLL
  for (; depth >= 4; depth -= 4) step(), step(), step(), step();
  AOTC_NO_UNROLL
  for (; depth > 0; --depth) step();
  return weights;
}

struct HeliumFloatProducts : FloatProducts {
  static constexpr bool kHasOwnLoop = true;

  template <typename Cursor, int kPixels, int kVectors>
  static AOTC_INLINE void SumTile(const float* input, const ptrdiff_t (&offsets)[kPixels],
                                  const Taps& taps, const Cursor& cursor,
                                  F32 (&sums)[kPixels][kVectors]) {
    AOTC_UNROLL
    for (int i = 0; i < kPixels * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = Load<F32>(cursor.headers + i % kVectors * kLanes);
    const float* weights = cursor.weights;
    for (int row = 0; row < cursor.tap_rows; ++row) {
      for (int col = 0; col < taps.cols; ++col) {
        weights = AddFloatRun(input + row * taps.row_step + col * taps.col_step, offsets,
                              taps.depth, weights, sums);
      }
    }
  }
};

#else

using HeliumFloatProducts = FloatProducts;

#endif

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_HELIUM_FLOATS_H_
