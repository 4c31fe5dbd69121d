// Requantizes to the usual bits without the conversions between integers and floats, which Cortex-A
// cores do at a quarter of the rate of arithmetic.
//
// A sum starts at the bits of a float whose last place is 1, so it ends as that float plus the sum.
// Adding kRoundingBias to the scaled sum then leaves the result in the low 16 bits. The compiler
// proves that this is exact for every sum that can occur.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_BIASED_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_BIASED_H_

#include "runtime/kernels/arch/neon/byte_steps.h"
#include "runtime/kernels/conv/epilogue.h"
#include "runtime/kernels/elementwise/map.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Header row 1 has the scales. Row 2 takes away what the start of a sum adds to its product.
template <bool kOddZeroPoint, bool kClamps, typename Step>
struct BiasedInt8Epilogue {
  using Output = int8_t;
  static constexpr int kHeaderRows = 3;
  static constexpr int kSideBytes = Step::kSideBytes;
  static constexpr bool kFinishesInRegisters = Step::kShort;
  static constexpr bool kMasksCheaply = false;

  Int8Limits limits;
  Step step;

  template <int kVectors, int kFirst = 0>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows headers, const char* side,
                          int8_t* output, int channels) const {
    constexpr int kGroup = Lesser(kVectors - kFirst, 4);
    const int count = Lesser(channels, kVectorBytes);
    const Bytes own = RoundToBytes<kGroup, kOddZeroPoint, kClamps>(
        [&](int v) AOTC_INLINE_LAMBDA {
          return MulAdd(As<F32>(sums[kFirst + v]), headers.Get<F32>(1, kFirst + v),
                        headers.Get<F32>(2, kFirst + v));
        },
        limits);
    StoreFirst<kGroup * kLanes>(output, step.Apply(own, side, count), count);
    if constexpr (kFirst + 4 < kVectors) {
      if (channels <= kVectorBytes) return;
      Finish<kVectors, kFirst + 4>(sums, headers, Advance(side, kVectorBytes * kSideBytes),
                                   output + kVectorBytes, channels - kVectorBytes);
    }
  }
};

// As Int8Mul, for a scale below 1/2.
template <bool kRepeated>
struct BiasedInt8Mul {
  int8_t a_zero_point;
  int8_t b_zero_point;
  float scale;
  Int8Limits limits;

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output) const {
    const auto centered = [](Bytes bytes, int v, int8_t zero_point) AOTC_INLINE_LAMBDA {
      const int16x8_t half =
          vsubl_s8(v < 2 ? vget_low_s8(bytes) : vget_high_s8(bytes), vdup_n_s8(zero_point));
      return v % 2 == 0 ? vget_low_s16(half) : vget_high_s16(half);
    };
    const Bytes repeated = Splat(*b);
    ForEachVector<int8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const auto x = access.template Read<Bytes>(a + i);
      const auto y = kRepeated ? repeated : access.template Read<Bytes>(b + i);
      const Bytes result = RoundToBytes<4, true, true>(
          [&](int v) AOTC_INLINE_LAMBDA {
            const I32 product =
                vmull_s16(centered(x, v, a_zero_point), centered(y, v, b_zero_point));
            return (As<F32>(product + kRoundingBiasBits) - kRoundingBias) * scale;
          },
          limits);
      access.Write(output + i, result);
    });
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_BIASED_H_
