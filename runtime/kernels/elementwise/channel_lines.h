// Adds or multiplies int8 values by a constant for each channel, as in a batch norm.
//
// A channel's results lie on a line: (x * slope + intercept) >> kLineShift. The compiler fits it to
// all 256 of them. A vector of channels keeps its lines in registers while it passes over pixels.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_CHANNEL_LINES_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_CHANNEL_LINES_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Fractions with denominators of up to 256 are at least 2^-16 apart, so a line needs no more.
inline constexpr int kLineShift = 17;

// A kernel for Map, whose runs count pixels. `lines` has the slopes and then the intercepts, each
// filled to a multiple of kVectorBytes channels. Without kClamps, the limits are those of int8.
template <bool kClamps>
struct ChannelLines {
  int32_t channels;
  int32_t input_step;
  int32_t output_step;
  Int8Limits limits;  // The intercepts include the zero point.

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* input, const int32_t* lines,
                       int8_t* output) const {
    // A block of pixels stays in the cache until all its channels are done.
    constexpr ptrdiff_t kBlock = kLanes == 1 || kHelium ? 256 : 32;
    for (ptrdiff_t first = 0; first < count; first += kBlock) {
      const auto pass = [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
        Pass(Lesser(kBlock, count - first), input + first * input_step + channel, lines + channel,
             output + first * output_step + channel, access);
      };
      if constexpr (kHelium) {  // Its loads widen and its stores narrow.
        ForEachVector<int32_t>(channels, pass);
      } else {
        ForEachVector<int8_t>(channels, pass);
      }
    }
  }

 private:
  template <typename Access>
  AOTC_INLINE void Pass(ptrdiff_t pixels, const int8_t* from, const int32_t* lines, int8_t* to,
                        Access access) const {
    constexpr int kVectors = kHelium ? 1 : 4;
    I32 slope[kVectors], intercept[kVectors];
    AOTC_UNROLL
    for (ptrdiff_t v = 0; v < kVectors; ++v) {
      slope[v] = Load<I32>(lines + v * kLanes);
      intercept[v] = Load<I32>(lines + RoundUp(channels, kVectorBytes) + v * kLanes);
    }
    AOTC_NO_UNROLL
    for (; pixels > 0; --pixels) {
      Apply(from, slope, intercept, to, access);
      from = Advance(from, input_step);
      to = Advance(to, output_step);
    }
  }

  template <typename Vector, int kVectors, typename Access>
  AOTC_INLINE void Apply(const int8_t* from, const Vector (&slope)[kVectors],
                         const Vector (&intercept)[kVectors], int8_t* to, Access access) const {
    const auto at = [&](I32 x, int v) AOTC_INLINE_LAMBDA { return x * slope[v] + intercept[v]; };
    if constexpr (kHelium) {
      const I32 result = at(LoadLanes(from, access), 0) >> kLineShift;
      StoreLanes(to, Clamped(result, limits.min, limits.max), access);
    } else if constexpr (kLanes == 1) {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (kSame<Access, PartVector>) {
          if (v == access.bytes) break;
        }
        const int32_t sum = from[v] * slope[v] + intercept[v];
        to[v] = static_cast<int8_t>(
            kClamps ? Greater<int32_t>(Lesser<int32_t>(sum >> kLineShift, limits.max), limits.min)
                    : SaturateTo<int8_t, kLineShift>(sum));
      }
    } else {
      const ByteSource x(from, access);
#if defined(AOTC_SIMD_NEON) || defined(AOTC_SIMD_NEON_DOT)  // It adds and shifts as it narrows.
      const auto four = [&](int v) AOTC_INLINE_LAMBDA {
        return vaddhn_s32(x.Quarter(v) * slope[v], intercept[v]);
      };
      const Bytes result =
          vcombine_s8(vqshrn_n_s16(vcombine_s16(four(0), four(1)), kLineShift - 16),
                      vqshrn_n_s16(vcombine_s16(four(2), four(3)), kLineShift - 16));
#else
      const auto quarter = [&](int v)
                               AOTC_INLINE_LAMBDA { return at(x.Quarter(v), v) >> kLineShift; };
      const Bytes result = Narrow(quarter(0), quarter(1), quarter(2), quarter(3), 0);
#endif
      access.Write(to, kClamps ? limits.Clamp(result) : result);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_CHANNEL_LINES_H_
