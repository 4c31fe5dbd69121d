// The depthwise engine for Helium. It takes a group of 16 channels at a time, and adds each two
// taps' products in 16 bits. With kWide it takes 8 channels, for int16 inputs or weights of 9 bits.
//
// Helium widens alternate lanes, so each vector of sums has every fourth channel of the group, or
// every second. Its weights are panels from pack_filter.h whose header rows are in that order.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_HELIUM_DEPTHWISE_H_
#define AOTC_RUNTIME_KERNELS_ARCH_HELIUM_DEPTHWISE_H_

#include "runtime/kernels/arch/helium/narrowing.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// These are assembly because compilers spill. Even lanes' products go to q6 and odd ones' to q4. A
// multiplication by 2^-16 takes and adds their upper halves.
// clang-format off
#define AOTC_HELIUM_ADD_PRODUCTS                                                     \
  "vqdmlah.s32 %q2, q6, %[half]\n vmovlb.s16 q6, q6\n vadd.i32 %q0, %q0, q6\n"       \
  "vqdmlah.s32 %q3, q4, %[half]\n vmovlb.s16 q4, q4\n vadd.i32 %q1, %q1, q4\n"

// The sums of a 3x3 window of bytes, from a panel whose weights follow kHeader bytes.
template <int kStep, int kHeader>
AOTC_INLINE void SumWindow(const int8_t* input, ptrdiff_t row_step, const int32_t* panel,
                           I32 (&sums)[4]) {
  constexpr int kNear = kStep < 128 ? kStep : 0;  // An offset that a load can take.
  const int8_t* at;
  __asm__(
      ".macro aotc_input q, tap\n vldrb.u8 \\q, [%[at], #(\\tap %% 3 - 1) * %c[near]]\n.endm\n"
      ".macro aotc_operands q, tap\n"
      ".if \\tap == 0\n add %[at], %[input], #%c[near]\n"
      ".elseif \\tap %% 3 == 0\n add %[at], %[gap]\n"
      ".elseif %c[far]\n addw %[at], %[at], #%c[far]\n.endif\n"
      "aotc_input \\q, \\tap\n vldrw.u32 q5, [%[panel], #%c[header] + 16 * \\tap]\n.endm\n"
      ".macro aotc_one tap\n"
      "aotc_operands q4, \\tap\n vmullb.s8 q6, q4, q5\n vmullt.s8 q4, q4, q5\n.endm\n"
      ".macro aotc_two tap, next\n"
      "aotc_one \\tap\n aotc_operands q7, \\next\n vmullb.s8 q7, q7, q5\n vadd.i16 q6, q6, q7\n"
      "aotc_input q7, \\next\n vmullt.s8 q7, q7, q5\n vadd.i16 q4, q4, q7\n"
      AOTC_HELIUM_ADD_PRODUCTS ".endm\n"
      "aotc_one 0\n"
      "vmovlb.s16 %q0, q6\n vmovlt.s16 %q2, q6\n vmovlb.s16 %q1, q4\n vmovlt.s16 %q3, q4\n"
      "aotc_two 1, 2\n aotc_two 3, 4\n aotc_two 5, 6\n aotc_two 7, 8\n"
      "vldrw.u32 q5, [%[panel]]\n vadd.i32 %q0, %q0, q5\n"
      "vldrw.u32 q5, [%[panel], #16]\n vadd.i32 %q1, %q1, q5\n"
      "vldrw.u32 q5, [%[panel], #32]\n vadd.i32 %q2, %q2, q5\n"
      "vldrw.u32 q5, [%[panel], #48]\n vadd.i32 %q3, %q3, q5\n"
      // Compilers place their constants by the length that they guess: gcc by lines.
      ".if 0\n.space 256\n.endif\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
      "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
      ".purgem aotc_input\n.purgem aotc_operands\n.purgem aotc_one\n.purgem aotc_two"
      : "=&w"(sums[0]), "=&w"(sums[1]), "=&w"(sums[2]), "=&w"(sums[3]), [at] "=&r"(at)
      : [input] "r"(input), [gap] "r"(row_step - 2 * (kStep - kNear)), [panel] "r"(panel),
        [half] "r"(1 << 15), [near] "n"(kNear), [far] "n"(kStep - kNear), [header] "n"(kHeader)
      : "q4", "q5", "q6", "q7", "memory");
}

// Adds this many pairs of taps, which lie at `offsets`.
AOTC_INLINE void AddPairsOfTaps(const int8_t* input, const int32_t*& offsets, int pairs,
                                const int32_t*& weights, I32 (&sums)[4]) {
  const int8_t *first, *second;
  __asm__(
      "wls lr, %[pairs], 2f\n"
      "1: ldrd %[first], %[second], [%[offsets]], #8\n add %[first], %[input]\n"
      "vldrb.u8 q4, [%[first]]\n add %[second], %[input]\n vldrw.u32 q5, [%[weights]], #16\n"
      "vmullb.s8 q6, q4, q5\n vldrb.u8 q7, [%[second]]\n vmullt.s8 q4, q4, q5\n"
      "vldrw.u32 q5, [%[weights]], #16\n vmullb.s8 q7, q7, q5\n vadd.i16 q6, q6, q7\n"
      "vldrb.u8 q7, [%[second]]\n vmullt.s8 q7, q7, q5\n vadd.i16 q4, q4, q7\n"
      AOTC_HELIUM_ADD_PRODUCTS
      "le lr, 1b\n2:"
      : "+w"(sums[0]), "+w"(sums[1]), "+w"(sums[2]), "+w"(sums[3]), [offsets] "+&r"(offsets),
        [weights] "+&r"(weights), [first] "=&r"(first), [second] "=&r"(second)
      : [input] "r"(input), [pairs] "r"(pairs), [half] "r"(1 << 15)
      : "q4", "q5", "q6", "q7", "lr", "memory");
}

#undef AOTC_HELIUM_ADD_PRODUCTS
// clang-format on

// kStep is the distance between the columns of a 3x3 window, or 0 for any window, whose offsets go
// in scratch. With kJoins, a group holds several whole pixels, which are adjacent. It reads whole
// groups, so the input must be staged unless the channels fill them.
template <typename Input, typename Epilogue, Clamping kClamping, bool kWide, int kStep, bool kJoins>
struct HeliumDepthwise {
  using Stager = CopyStager<Input>;
  using Output = Input;

  static AOTC_NOINLINE void Run(const Block<Input, Output>& block, const void* weights,
                                const Epilogue& given, void* scratch) {
    const StepRounding limits = LimitsOf(given);  // Local copies, which no store can alias.
    const Taps taps = block.taps;
    const ptrdiff_t input_step = kJoins ? kGroup : block.input_strides.pixel,
                    output_step = kJoins ? kGroup : block.output_strides.pixel;
    const auto* panel = static_cast<const int32_t*>(weights);
    auto* const offsets = kStep == 0 ? static_cast<int32_t*>(scratch) : nullptr;
    if constexpr (kStep == 0) ListTapOffsets(taps, offsets);
    AOTC_NO_UNROLL
    for (int first = 0; first < block.channels; first += kGroup) {
      const auto scale_of = [&](int v) AOTC_INLINE_LAMBDA { return ScaleIn(panel, v, given); };
      // Without floats, a scale takes too long to work out for each pixel.
      const decltype(scale_of(0)) scales[] = {scale_of(0), scale_of(1), scale_of(2), scale_of(3)};
      const auto* kept = scales;
      const int channels = block.channels - first;
      for (int line = 0; line < block.lines; ++line) {
        const Input* input = block.input_strides.At(block.input, line) + first;
        Output* output = block.output_strides.At(block.output, line) + first;
        int left = kJoins ? channels * block.pixels : block.pixels;
        do {
          Pin(panel), Pin(input), Pin(output);
          I32 sums[kVectors];
          Sum(input, taps, offsets, panel, sums);
          const int count = kJoins ? left : channels;
          if constexpr (kEstimates<Epilogue>) {
            Pin(kept);
            if (!Estimate(sums, kept, limits, output, count))
              AnyWindow::FinishAgain(input, block.taps, offsets, panel, given, output, count);
          } else {
            Finish(sums, panel, given, limits, output, count);
          }
          input = Advance(input, input_step), output = Advance(output, output_step);
        } while (kJoins ? (left -= kGroup) > 0 : --left != 0);
      }
      panel += kGroup * Epilogue::kHeaderRows + 4 * taps.rows * taps.cols;
    }
  }

  // A 3x3 window comes with no offsets.
  static AOTC_NOINLINE __attribute__((cold)) void FinishAgain(const Input* input, const Taps& taps,
                                                              int32_t* offsets,
                                                              const int32_t* panel,
                                                              const Epilogue& epilogue,
                                                              Output* output, int channels) {
    int32_t nine[9];
    if (offsets == nullptr) ListTapOffsets(taps, offsets = nine);
    I32 sums[kGroup / kLanes];
    Sum(input, taps, offsets, panel, sums);
    Finish(sums, panel, epilogue, LimitsOf(epilogue), output, channels);
  }

 private:
  using AnyWindow = HeliumDepthwise<Input, Epilogue, kClamping, kWide, 0, false>;
  static constexpr int kGroup = kWide ? 8 : 16;
  static constexpr int kVectors = kGroup / kLanes;

  static AOTC_INLINE void Sum(const Input* input, const Taps& taps, const int32_t* offsets,
                              const int32_t* panel, I32 (&sums)[kVectors]) {
    if constexpr (!kWide && kStep != 0 && kStep < 4096)
      return SumWindow<kStep, 4 * kGroup * Epilogue::kHeaderRows>(input, taps.row_step, panel,
                                                                  sums);
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = LoadAligned<I32>(panel + v * kLanes);
    const int32_t* weights = panel + kGroup * Epilogue::kHeaderRows;
    const int count = kStep != 0 ? 9 : taps.rows * taps.cols;
    int col = 0;
    // The products of the next tap's even lanes and odd lanes.
    const auto multiply = [&](auto& even, auto& odd) AOTC_INLINE_LAMBDA {
      const Input* from = input + (kStep != 0 ? col * kStep : *offsets++);
      const int32x4_t own = vldrwq_s32(weights);
      if constexpr (kWide) {
        const int16x8_t values = sizeof(Input) == 1
                                     ? vldrbq_s16(reinterpret_cast<const int8_t*>(from))
                                     : vldrhq_s16(reinterpret_cast<const int16_t*>(from));
        even = vmullbq_int_s16(values, As<int16x8_t>(own));
        odd = vmulltq_int_s16(values, As<int16x8_t>(own));
      } else {
        const int8x16_t values = vldrbq_s8(from);
        even = vmullbq_int_s8(values, As<int8x16_t>(own));
        odd = vmulltq_int_s8(values, As<int8x16_t>(own));
      }
      weights += 4;
      if (kStep != 0 && ++col == 3) col = 0, input = Advance(input, taps.row_step);
    };
    const auto add = [&](int v, int32x4_t products) AOTC_INLINE_LAMBDA {
      sums[v] = WrappingSum(sums[v], As<I32>(products));
      __asm__ volatile("" : "+w"(sums[v]));  // There are too few registers to work ahead.
    };
    const auto add_taps = [&](bool two) AOTC_INLINE_LAMBDA {
      if constexpr (kWide) {
        int32x4_t even, odd;
        multiply(even, odd), add(0, even), add(1, odd);
        if (two) multiply(even, odd), add(0, even), add(1, odd);
      } else {
        int16x8_t even, odd, next_even, next_odd;
        multiply(even, odd);
        if (two) {
          multiply(next_even, next_odd);
          even = vaddq_s16(even, next_even), odd = vaddq_s16(odd, next_odd);
        }
        add(0, vmovlbq_s16(even)), add(2, vmovltq_s16(even));
        add(1, vmovlbq_s16(odd)), add(3, vmovltq_s16(odd));
      }
      __asm__ volatile("" ::: "memory");
    };
    if constexpr (kStep != 0) {
      AOTC_UNROLL
      for (int i = 0; i < 4; ++i) add_taps(true);
    } else if constexpr (!kWide) {
      // These two sums saturate, so a bias that has wrapped must come last.
      sums[2] = sums[3] = I32{};
      AddPairsOfTaps(input, offsets, count / 2, weights, sums);
      add(2, vldrwq_s32(panel + 2 * kLanes)), add(3, vldrwq_s32(panel + 3 * kLanes));
    } else {
      AOTC_NO_UNROLL
      for (int i = count / 2; i > 0; --i) add_taps(true);
    }
    if (count % 2 != 0) add_taps(false);
  }

  static AOTC_INLINE auto ScaleIn(const int32_t* panel, int v, const Epilogue& epilogue) {
    return ScaleOf(epilogue, panel + kGroup + v % kVectors * kLanes, kGroup);
  }

  static AOTC_INLINE void Finish(const I32 (&sums)[kVectors], const int32_t* panel,
                                 const Epilogue& epilogue, const StepRounding& limits,
                                 Output* output, int channels) {
    constexpr bool kRectified = kClamping == Clamping::kRectified;
    const auto steps = [&](int v) AOTC_INLINE_LAMBDA {
      const I32 scaled = ScaleIn(panel, v, epilogue).template Apply<kRectified>(sums[v]);
      return sizeof(Output) == 2 ? Plus(scaled, limits.zero_point) : scaled;
    };
    const auto half = [&](int even, int odd)
                          AOTC_INLINE_LAMBDA { return Alternated<32>(steps(even), steps(odd)); };
    StoreHalves(half, limits, output, channels);
  }

#if defined(AOTC_SOFT_FLOAT)
  // Returns false if the results are in doubt.
  static AOTC_INLINE bool Estimate(const I32 (&sums)[kVectors], const FloatScale* scales,
                                   const StepRounding& limits, Output* output, int channels) {
    Doubt doubt;
    const auto half = [&](int even, int odd) AOTC_INLINE_LAMBDA {
      return AlternatedEstimates(scales[even].Estimate(sums[even], doubt),
                                 scales[odd].Estimate(sums[odd], doubt));
    };
    StoreHalves(half, limits, output, channels);
    return !doubt.arose();
  }
#endif

  // half(even, odd) alternates the steps of two vectors, which puts the channels back in order.
  template <typename Half>
  static AOTC_INLINE void StoreHalves(Half steps, const StepRounding& limits, Output* output,
                                      int channels) {
    const auto half = [&](int even, int odd) AOTC_INLINE_LAMBDA {
      return sizeof(Output) == 2 ? steps(even, odd) : PlusZeroPoint(steps(even, odd), limits);
    };
    if constexpr (kWide) {
      auto values = As<int16x8_t>(half(0, 1));
      if (sizeof(Output) == 1 || kClamping == Clamping::kAny) {
        values = vmaxq_s16(vminq_s16(values, vdupq_n_s16(static_cast<int16_t>(limits.max))),
                           vdupq_n_s16(static_cast<int16_t>(limits.min)));
      }
      if constexpr (sizeof(Output) == 2) {
        StoreFirst<kVectorBytes>(output, values, 2 * channels);
      } else {
        vstrbq_p_s16(output, values, vctp16q(channels));
      }
    } else {
      const Bytes values = ClampedBytes<kClamping>(Alternated<16>(half(0, 2), half(1, 3)), limits);
      StoreFirst<kVectorBytes>(output, values, channels);  // A count past 16 stores them all.
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_HELIUM_DEPTHWISE_H_
