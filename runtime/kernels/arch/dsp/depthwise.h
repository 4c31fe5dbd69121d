// The int8 depthwise engine for Cortex-M: four channels at a time, two taps to a multiplication.
//
// The weights of four channels are their biases, then for each two taps a Pair for each channel,
// then an odd last tap as four int16 values, and then the scales. The filter's zero point is
// already subtracted.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_DSP_DEPTHWISE_H_
#define AOTC_RUNTIME_KERNELS_ARCH_DSP_DEPTHWISE_H_

#include "runtime/kernels/arch/dsp/pairs.h"
#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// `first` and `second` hold four channels of a tap each. One statement, so that the compiler cannot
// gather the loads and run out of registers.
AOTC_INLINE void AddTwoTaps(I32 (&sums)[4], uint32_t first, uint32_t second, const Pair*& weights) {
  uint32_t mixed = 0, weight = 0;
  __asm__ volatile(R"(
    pkhbt %[mixed], %[first], %[second], lsl #16
    pkhtb %[second], %[second], %[first], asr #16
    ldrd %[first], %[weight], [%[weights]], #8
    sxtb16 r12, %[mixed]
    sxtb16 %[mixed], %[mixed], ror #8
    smlad %[a], r12, %[first], %[a]
    smlad %[b], %[mixed], %[weight], %[b]
    ldrd %[first], %[weight], [%[weights]], #8
    sxtb16 %[mixed], %[second]
    sxtb16 %[second], %[second], ror #8
    smlad %[c], %[mixed], %[first], %[c]
    smlad %[d], %[second], %[weight], %[d])"
                   : [a] "+r"(sums[0]), [b] "+r"(sums[1]), [c] "+r"(sums[2]), [d] "+r"(sums[3]),
                     [first] "+r"(first), [second] "+r"(second), [weights] "+r"(weights),
                     [mixed] "=&r"(mixed), [weight] "=&r"(weight)
                   :
                   : "r12");
}

AOTC_INLINE void AddLastTap(I32 (&sums)[4], uint32_t tap, const Pair*& weights) {
  uint32_t low = 0, high = 0;
  __asm__ volatile(R"(
    ldrd %[low], %[high], [%[weights]], #8
    sxtb16 r12, %[tap]
    sxtb16 %[tap], %[tap], ror #8
    smlabb %[a], r12, %[low], %[a]
    smlabt %[b], %[tap], %[low], %[b]
    smlatb %[c], r12, %[high], %[c]
    smlatt %[d], %[tap], %[high], %[d])"
                   : [a] "+r"(sums[0]), [b] "+r"(sums[1]), [c] "+r"(sums[2]), [d] "+r"(sums[3]),
                     [tap] "+r"(tap), [weights] "+r"(weights), [low] "=&r"(low), [high] "=&r"(high)
                   :
                   : "r12");
}

// kSize is the side of a square window, or 0 for any window, whose offsets go in scratch. With
// kRagged, the channels are no multiple of four, and it reads up to 3 bytes past a pixel.
template <int kSize, bool kRagged>
struct DspDepthwise {
  using Stager = CopyStager<int8_t>;
  using Output = int8_t;

  static AOTC_NOINLINE void Run(const Block<int8_t, int8_t>& block, const void* weights,
                                const Int8Limits& given, void* scratch) {
    const Int8Limits limits = given;
    const Taps taps = block.taps;
    const int channels = block.channels;
    auto* const offsets = static_cast<int32_t*>(scratch);
    if constexpr (kSize == 0) ListTapOffsets(taps, offsets);
    for (int line = 0; line < block.lines; ++line) {
      for (int pixel = 0; pixel < block.pixels; ++pixel) {
        const int8_t* input = block.input_strides.At(block.input, line, pixel);
        int8_t* output = block.output_strides.At(block.output, line, pixel);
        const auto* group = static_cast<const Pair*>(weights);
        const auto four = [&]() AOTC_INLINE_LAMBDA {
          I32 sums[4];
          AOTC_UNROLL
          for (I32& sum : sums) sum = static_cast<I32>(*group++);
          SumTaps(input, taps, offsets, group, sums);
          input += 4;
          group += 4;
          return limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
            return Requantize(sums[v], reinterpret_cast<const float*>(group)[v - 4]);
          });
        };
        for (int8_t* stop = output + (channels & ~3); output != stop; output += 4) {
          Store(output, four());
        }
        if constexpr (kRagged) StoreFirst<4>(output, four(), channels & 3);
      }
    }
  }

 private:
  static AOTC_INLINE void SumTaps(const int8_t* input, const Taps& taps, const int32_t* offsets,
                                  const Pair*& weights, I32 (&sums)[4]) {
    const int count = kSize ? kSize * kSize : taps.rows * taps.cols;
    int col = 0;
    const auto next = [&]() AOTC_INLINE_LAMBDA {
      if constexpr (kSize == 0) return Load<uint32_t>(input + *offsets++);
      const auto word = Load<uint32_t>(input + col * taps.col_step);
      if (++col == kSize) col = 0, input = Advance(input, taps.row_step);
      return word;
    };
    const auto add_two = [&]() AOTC_INLINE_LAMBDA {
      const uint32_t first = next();
      AddTwoTaps(sums, first, next(), weights);
    };
    if constexpr (kSize != 0) {
      AOTC_UNROLL
      for (int i = 0; i < kSize * kSize / 2; ++i) add_two();
    } else {
      for (const int32_t* stop = offsets + (count & ~1); offsets != stop;) add_two();
    }
    if (count % 2 != 0) AddLastTap(sums, next(), weights);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_DSP_DEPTHWISE_H_
