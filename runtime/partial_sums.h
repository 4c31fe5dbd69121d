// A convolution split along its input channels: each part leaves raw sums, and one layer adds them.
#ifndef AOTC_RUNTIME_PARTIAL_SUMS_H_
#define AOTC_RUNTIME_PARTIAL_SUMS_H_

#include "runtime/gemm.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <bool kFilterZeroPoint>
struct Int8SumsMath : Int8Math<false, kFilterZeroPoint> {
  using Output = int32_t;

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], const float* /*scales*/,
                          const int32_t* /*residual*/, int32_t* output, int channels) const {
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      access.Write(output + v * kLanes, sums[v]);
    });
  }
};

template <int kPixels, int kVectors, bool kFilterZeroPoint>
using Int8SumsTile =
    Int8Engine<Int8SumsMath<kFilterZeroPoint>, kPixels, kVectors, kFilterZeroPoint>;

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
