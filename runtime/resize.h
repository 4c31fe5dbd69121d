// Nearest and bilinear resizing from tables of taps: one for each output row, then one for each
// output column.
#ifndef AOTC_RUNTIME_RESIZE_H_
#define AOTC_RUNTIME_RESIZE_H_

#include "runtime/copy.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct ResizeTap {
  int32_t low;
  int32_t high;
  float weight;  // Of `high`. For int8 it is a whole number of 2048ths.
};

struct ResizeParams {
  int32_t rows;
  int32_t cols;
  int32_t channels;
  Strides input;
  Strides output;
};

// Calls body(row tap, column tap, output pixel) for output rows [begin, end).
template <typename T, typename Body>
AOTC_INLINE void ForEachResized(const ResizeParams& params, const void* table, T* output, int begin,
                                int end, Body body) {
  const auto* taps = static_cast<const ResizeTap*>(table);
  for (int y = begin; y < end; ++y) {
    const ResizeTap row = taps[y];
    for (int x = 0; x < params.cols; ++x) {
      body(row, taps[params.rows + x], params.output.At(output, y, x));
    }
  }
}

template <typename T>
AOTC_NOINLINE void ResizeNearest(const ResizeParams& shared, const T* input, const void* table,
                                 T* output, int begin, int end) {
  const ResizeParams params = shared;  // A local copy, which no store can alias.
  ForEachResized(params, table, output, begin, end,
                 [&](ResizeTap row, ResizeTap col, T* to) AOTC_INLINE_LAMBDA {
                   CopyBytes(to, params.input.At(input, row.low, col.low),
                             params.channels * sizeof(T));
                 });
}

template <typename Access>
AOTC_INLINE F32 Blend(const float* const (&corners)[4], ptrdiff_t channel, float across, float down,
                      Access access) {
  const auto between = [](F32 low, F32 high, float weight) AOTC_INLINE_LAMBDA {
    return MulAdd(Minus(high, low), Splat(weight), low);
  };
  const auto corner = [&](int i)
                          AOTC_INLINE_LAMBDA { return ReadFloats(corners[i] + channel, access); };
  return between(between(corner(0), corner(1), across), between(corner(2), corner(3), across),
                 down);
}

template <typename Access>
AOTC_INLINE Bytes Blend(const int8_t* const (&corners)[4], ptrdiff_t channel, float across,
                        float down, Access access) {
  constexpr int kBits = 11;
  const auto between = [](I32 low, I32 high, float weight) AOTC_INLINE_LAMBDA {
    return low * (1 << kBits) + (high - low) * static_cast<int32_t>(weight);
  };
  const ByteSource a(corners[0] + channel, access), b(corners[1] + channel, access);
  const ByteSource c(corners[2] + channel, access), d(corners[3] + channel, access);
  return Int8Limits{0, -128, 127}.Apply([&](int v) AOTC_INLINE_LAMBDA {
    const I32 sum = between(between(a.Quarter(v), b.Quarter(v), across),
                            between(c.Quarter(v), d.Quarter(v), across), down);
    return (sum + (1 << (2 * kBits - 1))) >> (2 * kBits);
  });
}

template <typename T>
AOTC_NOINLINE void ResizeBilinear(const ResizeParams& shared, const T* input, const void* table,
                                  T* output, int begin, int end) {
  const ResizeParams params = shared;
  ForEachResized(
      params, table, output, begin, end,
      [&](ResizeTap row, ResizeTap col, T* to) AOTC_INLINE_LAMBDA {
        const T* const corners[] = {
            params.input.At(input, row.low, col.low), params.input.At(input, row.low, col.high),
            params.input.At(input, row.high, col.low), params.input.At(input, row.high, col.high)};
        ForEachVector<T>(params.channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
          access.Write(to + channel, Blend(corners, channel, col.weight, row.weight, access));
        });
      });
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_RESIZE_H_
