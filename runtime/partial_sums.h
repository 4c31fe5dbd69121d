// A convolution split along its input channels: each part leaves raw sums, and one layer adds them.
#ifndef AOTC_RUNTIME_PARTIAL_SUMS_H_
#define AOTC_RUNTIME_PARTIAL_SUMS_H_

#include "runtime/conv.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct ZeroPoints {
  int32_t input;
  int32_t filter;
};

// An engine of rt::Conv. Weights are in panels of kLanes channels, in the order of the taps.
struct Int8PartialSums {
  using Stager = CopyStager<int8_t>;
  using Output = int32_t;
  using Stage = ZeroPoints;

  static AOTC_NOINLINE void Run(const Block<int8_t, int32_t>& block, const void* weights,
                                const Stage& zero, void* /*scratch*/) {
    const Taps& taps = block.taps;
    for (int line = 0; line < block.lines; ++line) {
      for (int pixel = 0; pixel < block.pixels; ++pixel) {
        const int8_t* input = block.input_strides.At(block.input, line, pixel);
        int32_t* output = block.output_strides.At(block.output, line, pixel);
        const auto* weight = static_cast<const int8_t*>(weights);
        ForEachVector<int32_t>(block.channels, [&](ptrdiff_t channel, auto access) {
          I32 sum = {};
          for (int tap = 0; tap < taps.rows * taps.cols; ++tap) {
            const int8_t* run =
                input + tap / taps.cols * taps.row_step + tap % taps.cols * taps.col_step;
            for (int i = 0; i < taps.depth; ++i, weight += kLanes) {
              sum += (Widen(weight) - zero.filter) * (run[i] - zero.input);
            }
          }
          access.Write(output + channel, sum);
        });
      }
    }
  }
};

// Each row of the input holds that row of every part in turn.
template <typename Limits>
struct SumPartsParams {
  int32_t parts;
  int32_t width;
  int32_t channels;
  Strides output;
  Limits limits;
};

// Calls finish(sum, channel, where it goes, access) for each vector of rows [begin, end).
template <typename Vector, typename Limits, typename Sum, typename Output, typename Finish>
AOTC_INLINE void ForEachTotal(const SumPartsParams<Limits>& params, const Sum* sums,
                              const Sum* bias, Output* output, int begin, int end, Finish finish) {
  const ptrdiff_t part_size = ptrdiff_t{params.width} * params.channels;
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < params.width; ++x) {
      const Sum* pixel =
          Advance(sums, y * params.parts * part_size + ptrdiff_t{x} * params.channels);
      ForEachVector<Sum>(params.channels, [&](ptrdiff_t channel, auto access) {
        Vector total = access.template Read<Vector>(bias + channel);
        for (int part = 0; part < params.parts; ++part) {
          total += access.template Read<Vector>(pixel + part * part_size + channel);
        }
        finish(total, channel, params.output.At(output, y, x) + channel, access);
      });
    }
  }
}

inline AOTC_NOINLINE void SumFloatParts(const SumPartsParams<FloatLimits>& params,
                                        const float* sums, const float* bias, float* output,
                                        int begin, int end) {
  ForEachTotal<F32>(params, sums, bias, output, begin, end,
                    [&](F32 total, ptrdiff_t /*channel*/, float* to, auto access) {
                      access.Write(to, params.limits.Apply(total));
                    });
}

inline AOTC_NOINLINE void SumInt8Parts(const SumPartsParams<Int8Limits>& params,
                                       const int32_t* sums, const int32_t* bias,
                                       const float* scales, int8_t* output, int begin, int end) {
  constexpr FloatLimits kSaturated = {-512, 512};
  ForEachTotal<I32>(
      params, sums, bias, output, begin, end,
      [&](I32 total, ptrdiff_t channel, int8_t* to, auto access) {
        const F32 scaled = ToFloat(total) * ReadFloats(scales + channel, access);
        const Bytes result =
            params.limits.Apply<1>([&](int) { return Round(kSaturated.Apply(scaled)); });
        StoreFirst<kLanes>(to, result,
                           Lesser<int>(kLanes, params.channels - static_cast<int>(channel)));
      });
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_PARTIAL_SUMS_H_
