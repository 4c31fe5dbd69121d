// What turns rows of a spectrum into features.
#ifndef AOTC_RUNTIME_KERNELS_SENSOR_SPECTRUM_H_
#define AOTC_RUNTIME_KERNELS_SENSOR_SPECTRUM_H_

#include "runtime/simd/lanes.h"
#include "runtime/simd/vector_math.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Each row has `bins` complex numbers.
template <bool kSquared>
AOTC_NOINLINE void Magnitudes(int32_t bins, const float* input, float* output, int begin, int end) {
  input = Advance(input, ptrdiff_t{2} * begin * bins);
  output = Advance(output, ptrdiff_t{begin} * bins);
  ForEachVector<float>(ptrdiff_t{end - begin} * bins,
                       [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
                         const int count = LaneCount(access);
                         float reals[kLanes] = {}, imaginaries[kLanes] = {};
                         for (int lane = 0; lane < count; ++lane) {
                           reals[lane] = input[2 * (i + lane)];
                           imaginaries[lane] = input[2 * (i + lane) + 1];
                         }
                         const F32 re = Load<F32>(reals), im = Load<F32>(imaginaries);
                         const F32 square = re * re + im * im;
                         if (kSquared) return access.Write(output + i, square);
                         if (AllLess(Splat(1e-30F), square) && AllLess(square, Splat(kInfinity))) {
                           return access.Write(output + i, SquareRoot(square));
                         }
                         // Powers of two bring the squares back into range, and change no digit.
                         const F32 up = IsAtMost(square, Splat(1e-30F))    ? Splat(0x1p100F)
                                        : IsLess(square, Splat(kInfinity)) ? Splat(1.0F)
                                                                           : Splat(0x1p-70F);
                         const F32 x = re * up, y = im * up;
                         access.Write(output + i, SquareRoot(x * x + y * y) / up);
                       });
}

template <bool kSquared>
AOTC_NOINLINE void Magnitudes(int32_t bins, const int16_t* input, int32_t* output, int begin,
                              int end) {
  input = Advance(input, ptrdiff_t{2} * begin * bins);
  output = Advance(output, ptrdiff_t{begin} * bins);
  for (const int32_t* stop = output + ptrdiff_t{end - begin} * bins; output != stop; input += 2) {
    *output++ = static_cast<int32_t>(static_cast<uint32_t>(input[0] * input[0]) +
                                     static_cast<uint32_t>(input[1] * input[1]));
  }
}

struct FilterBankParams {
  int32_t bins;
  int32_t channels;
};

// `bands` has the first bin and the width of each channel.
template <typename Input, typename Weight, typename Sum>
AOTC_NOINLINE void FilterBank(const FilterBankParams& params, const Input* input,
                              const int32_t* bands, const Weight* weights, Sum* output, int begin,
                              int end) {
  for (ptrdiff_t row = begin; row < end; ++row) {
    const Weight* weight = weights;
    for (ptrdiff_t channel = 0; channel < params.channels; ++channel) {
      const Input* x = Advance(input, row * params.bins + bands[2 * channel]);
      const int32_t width = bands[2 * channel + 1];
      Sum sum = 0;
      if (width % 2 != 0) sum = static_cast<Sum>(*x++) * static_cast<Sum>(*weight++);
      for (const Input* stop = x + (width & ~1); x != stop; x += 2, weight += 2) {
        sum += static_cast<Sum>(x[0]) * static_cast<Sum>(weight[0]) +
               static_cast<Sum>(x[1]) * static_cast<Sum>(weight[1]);
      }
      Store(Advance(output, row * params.channels + channel), sum);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_SENSOR_SPECTRUM_H_
