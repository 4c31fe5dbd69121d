// int8 products for NEON without the dot product, over a loop from products.h or paired_products.h.
//
// Each run of weights is filled to a multiple of four with the filter's zero point.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_GEMM_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_GEMM_H_

#include "runtime/kernels/arch/neon/paired_products.h"
#include "runtime/kernels/arch/neon/products.h"
#include "runtime/kernels/conv/gemm_loops.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// It may read 7 bytes past a run of inputs.
template <typename Loop>
struct NeonProducts : ProductDefaults {
  using Stager = CopyStager<int8_t>;
  using Element = int8_t;
  using Weight = int8_t;
  using Sum = I32;
  static constexpr int kDepth = 4;
  static constexpr bool kHasOwnLoop = true;
  static constexpr bool kLeavesRegisters = true;

  struct State {
    RunSteps runs;
    int8_t zero_point;
  };
  static AOTC_INLINE State Prepare(const Block<int8_t, int8_t>& block, void* /*scratch*/) {
    return {RunSteps::Of(block.taps), static_cast<int8_t>(block.filter_zero_point)};
  }

  template <typename Cursor, int kPixels, int kVectors>
  static AOTC_INLINE void SumTile(const int8_t* input, const ptrdiff_t (&offsets)[kPixels],
                                  const Taps& /*taps*/, const Cursor& cursor,
                                  I32 (&sums)[kPixels][kVectors]) {
    Loop::Sum(input, offsets, cursor.state.runs, reinterpret_cast<const int8_t*>(cursor.headers),
              cursor.state.zero_point, sums);
    ForgetMemory();
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_GEMM_H_
