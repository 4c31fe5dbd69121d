// Finishes a tile of products.h from estimates, for Helium without its float half.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_HELIUM_ESTIMATES_H_
#define AOTC_RUNTIME_KERNELS_ARCH_HELIUM_ESTIMATES_H_

#include "runtime/kernels/arch/helium/narrowing.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kHeliumChannels = 64;  // Each pixel has a row of this many sums.

// kPixels is 4 or 1.
template <int kPixels, Clamping kClamping, bool kCorrects>
class TileEstimator {
#if defined(AOTC_SOFT_FLOAT)
 public:
  // For whole vectors of channels. Returns false if the results are in doubt.
  static AOTC_NOINLINE bool Run(const int32_t* words, const int32_t* rows,
                                const TileResults<int8_t>& tile, const Int8Limits& given,
                                int channels) {
    const StepRounding limits = {given.zero_point, given.min, given.max};
    // A pixel that the tile lacks goes where the one before it will.
    int8_t* first = tile.output;
    int8_t* second = first + (tile.pixels > 1 ? tile.output_step : 0);
    int8_t* third = second + (tile.pixels > 2 ? tile.output_step : 0);
    int8_t* fourth = third + (tile.pixels > 3 ? tile.output_step : 0);
    const int32_t* later = words + 2 * kHeliumChannels;
    Doubt doubt;
    int left = channels >> 2;
    do {
      const I32 bias = Next(rows);
      FloatScale scale(Next(rows));  // gcc keeps a const object in memory.
      if constexpr (kPixels == 1) {
        const I32 estimate = scale.Estimate(Corrected(Next(words), bias, tile, 0), doubt);
        Put(first, Narrowed(As<I32>(vrshrq_n_s32(Native(estimate), 16)), limits));
      } else {
        PutPair(third, fourth, Narrowed(Pair(later, bias, scale, tile, 2, doubt), limits));
        PutPair(first, second, Narrowed(Pair(words, bias, scale, tile, 0, doubt), limits));
      }
    } while (--left != 0);
    return !doubt.arose();
  }

 private:
  // gcc would step the pointers by other instructions.
  static AOTC_INLINE I32 Next(const int32_t*& from) {
    I32 value;
    __asm__ volatile("vldrw.u32 %q0, [%1], #16" : "=w"(value), "+r"(from) : : "memory");
    return value;
  }
  static AOTC_INLINE void Put(int8_t*& to, I32 values) {
    __asm__ volatile("vstrb.32 %q1, [%0], #4" : "+l"(to) : "w"(values) : "memory");
  }
  static AOTC_INLINE void PutPair(int8_t*& even, int8_t*& odd, I32 values) {
    Put(odd, values >> 16);
    Put(even, values);
  }

  static AOTC_INLINE I32 Corrected(I32 sum, I32 bias, const TileResults<int8_t>& tile, int pixel) {
    return WrappingSum(kCorrects ? Plus(sum, tile.corrections[pixel]) : sum, bias);
  }

  // The steps of two pixels, in alternate lanes of 16 bits.
  static AOTC_INLINE I32 Pair(const int32_t*& words, I32 bias, const FloatScale& scale,
                              const TileResults<int8_t>& tile, int pixel, Doubt& doubt) {
    const I32 next = LoadAligned<I32>(words + kHeliumChannels);
    const I32 odd = scale.Estimate(Corrected(next, bias, tile, pixel + 1), doubt);
    const I32 even = scale.Estimate(Corrected(Next(words), bias, tile, pixel), doubt);
    return AlternatedEstimates(even, odd);
  }

  static AOTC_INLINE I32 Narrowed(I32 steps, const StepRounding& limits) {
    I32 values = PlusZeroPoint(steps, limits);
    __asm__("vqmovnb.s16 %q0, %q0" : "+w"(values));
    return As<I32>(ClampedBytes<kClamping>(values, limits));
  }
#endif
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_HELIUM_ESTIMATES_H_
