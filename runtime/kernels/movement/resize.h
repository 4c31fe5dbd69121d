// Nearest and bilinear resizing from tables of taps: one for each output row, then one for each
// output column.
#ifndef AOTC_RUNTIME_KERNELS_MOVEMENT_RESIZE_H_
#define AOTC_RUNTIME_KERNELS_MOVEMENT_RESIZE_H_

#include "runtime/kernels/movement/copy.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename Weight>
struct ResizeTap {
  int32_t low;
  int32_t high;
  Weight weight;  // Of `high`: a float, or 2048ths for int8 and 1024ths for int16.
};

struct ResizeParams {
  int32_t rows;
  int32_t cols;
  int32_t channels;
  Strides input;
  Strides output;
};

template <typename Given, typename T>
AOTC_NOINLINE void ResizeNearest(const Given& given, const T* input, const void* table, T* output,
                                 int begin, int end) {
  const ResizeParams& params = UnaliasedParams(given);
  const auto* taps = static_cast<const ResizeTap<int32_t>*>(table);
  for (int y = begin; y < end; ++y) {
    const T* row = params.input.At(input, taps[y].low);
    for (int x = 0; x < params.cols; ++x) {
      CopyBytes(params.output.At(output, y, x), params.input.At(row, 0, taps[params.rows + x].low),
                params.channels * sizeof(T));
    }
  }
}

// The weights across are the same for all of a pixel's lanes, or a row with one for each lane.
template <typename Weight>
AOTC_INLINE auto WeightsAt(Weight weight, ptrdiff_t /*vector*/) {
  return Splat(weight);
}
template <typename Weight>
AOTC_INLINE auto WeightsAt(Weight* row, ptrdiff_t vector) {
  return Load<decltype(Splat(*row))>(row + vector * kLanes);
}

// One vector of channels, blended across in the row above and the row below. A channel takes
// the room of a Lane.
template <typename T>
class Blend;

template <>
class Blend<float> {
 public:
  using Lane = float;
  using Weight = float;

  template <typename Across, typename Access>
  AOTC_INLINE Blend(const float* const (&corners)[4], ptrdiff_t channel, Across across,
                    Access access) {
    const auto read = [&](int corner) AOTC_INLINE_LAMBDA {
      return ReadFloats(corners[corner] + channel, access);
    };
    above_ = Mix(read(0), read(1), WeightsAt(across, 0));
    below_ = Mix(read(2), read(3), WeightsAt(across, 0));
  }

  template <typename Access>
  AOTC_INLINE void Write(float* to, float down, Access access) const {
    access.Write(to, Mix(above_, below_, Splat(down)));
  }

 private:
  // high - low could overflow, or lose `high` beside a large `low` that has almost no weight.
  static AOTC_INLINE F32 Mix(F32 low, F32 high, F32 weight) {
    return MulAdd(high, weight, Times(low, Minus(Splat(1.0F), weight)));
  }

  F32 above_;
  F32 below_;
};

template <>
class Blend<int16_t> {
 public:
  using Lane = int32_t;
  using Weight = int32_t;

  template <typename Across, typename Access>
  AOTC_INLINE Blend(const int16_t* const (&corners)[4], ptrdiff_t channel, Across across,
                    Access access) {
    const auto between = [&](int left) AOTC_INLINE_LAMBDA {
      const I32 low = LoadLanes(corners[left] + channel, access);
      const I32 high = LoadLanes(corners[left + 1] + channel, access);
      return low * kOne + (high - low) * WeightsAt(across, 0);
    };
    above_ = between(0);
    slope_ = between(2) - above_;
  }

  // The exact sum has 37 bits, so its lowest ten are kept apart. Halves round away from zero.
  template <typename Access>
  AOTC_INLINE void Write(int16_t* to, int32_t weight, Access access) const {
    const I32 coarse = above_ + (slope_ >> kBits) * weight;
    const I32 fine = (slope_ & (kOne - 1)) * weight;
    const I32 sign = (coarse + (fine >> kBits)) >> 31;
    StoreLanes(to, (coarse + ((fine + sign) >> kBits) + kOne / 2) >> kBits, access);
  }

 private:
  static constexpr int kBits = 10;
  static constexpr int32_t kOne = 1 << kBits;

  I32 above_;
  I32 slope_;
};

// A microcontroller widens as it loads, and has too few registers for a whole vector of bytes.
template <>
class Blend<int8_t> {
  static constexpr int kVectors = kLanes == 1 || kHelium ? 1 : 4;

 public:
  using Lane = int8_t[4 / kVectors];
  using Weight = int32_t;

  template <typename Across, typename Access>
  AOTC_INLINE Blend(const int8_t* const (&corners)[4], ptrdiff_t channel, Across across,
                    Access access) {
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto read = [&](int corner) AOTC_INLINE_LAMBDA {
        const int8_t* from = corners[corner] + channel;
        return kVectors == 1 ? LoadLanes(from, access) : ByteSource(from, access).Quarter(v);
      };
      const auto between = [&](I32 low, I32 high) AOTC_INLINE_LAMBDA {
        return low * (1 << kBits) + (high - low) * WeightsAt(across, v);
      };
      const I32 above = between(read(0), read(1));
      slope_[v] = between(read(2), read(3)) - above;
      above_[v] = above * (1 << kBits) + (1 << (2 * kBits - 1));
    }
  }

  template <typename Access>
  AOTC_INLINE void Write(int8_t* to, int32_t down, Access access) const {
    const auto mixed = [&](int v) AOTC_INLINE_LAMBDA {
      return (above_[v] + slope_[v] * down) >> (2 * kBits);
    };
    if constexpr (kVectors == 1) {
      StoreLanes(to, mixed(0), access);
    } else {
      access.Write(to, Int8Limits{0, -128, 127}.Apply(access, mixed));
    }
  }

 private:
  static constexpr int kBits = 11;

  I32 above_[kVectors];  // With the half that rounds.
  I32 slope_[kVectors];
};

template <typename T>
using TapOf = ResizeTap<typename Blend<T>::Weight>;

// For pixels so small that several share a vector, and dense output rows [top, bottom).
template <typename T>
AOTC_INLINE void BlendSmallPixels(const ResizeParams& params, const T* input, const TapOf<T>* taps,
                                  T* output, int top, int bottom) {
  using Lane = typename Blend<T>::Lane;
  constexpr int kChunk = 4 * kVectorBytes / sizeof(Lane);  // So no load waits for the last store.
  const ptrdiff_t channels = params.channels, bytes = channels * sizeof(T);
  const T* const rows[] = {params.input.At(input, taps[top].low),
                           params.input.At(input, taps[top].high)};
  T gathered[4][kChunk];
  typename Blend<T>::Weight weights[kChunk] = {};
  for (int left = 0; left < params.cols; left += kChunk / channels) {
    const int pixels = Lesser<int>(kChunk / channels, params.cols - left);
    for (ptrdiff_t x = 0; x < pixels; ++x) {
      const auto col = taps[params.rows + left + x];
      AOTC_UNROLL
      for (int corner = 0; corner < 4; ++corner) {
        __builtin_memcpy(gathered[corner] + x * channels,
                         params.input.At(rows[corner / 2], 0, corner % 2 == 0 ? col.low : col.high),
                         bytes);
      }
      for (ptrdiff_t c = 0; c < channels; ++c) weights[x * channels + c] = col.weight;
    }
    const T* const corners[] = {gathered[0], gathered[1], gathered[2], gathered[3]};
    ForEachVector<Lane>(pixels * channels, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const Blend<T> across(corners, i, weights + i, access);
      AOTC_NO_UNROLL
      for (int y = top; y < bottom; ++y)
        across.Write(params.output.At(output, y, left) + i, taps[y].weight, access);
    });
  }
}

// Output rows that lie between the same two input rows share the work of blending across.
template <typename Given, typename T>
AOTC_NOINLINE void ResizeBilinear(const Given& given, const T* input, const void* table, T* output,
                                  int begin, int end) {
  // More streams of writes would defeat the prefetcher. One lane gains less than the loop costs.
  constexpr int kMostRows = kLanes > 1 ? 8 : 1;
  constexpr int kFewestPixels = sizeof(T) == 1 ? 2 : 4;  // In a vector, to pay for gathering them.
  const ResizeParams& params = UnaliasedParams(given);
  const auto* taps = static_cast<const TapOf<T>*>(table);
  // Without masks a partial vector is slow. A whole one may run over into this many pixels, which
  // are written later.
  constexpr int kStep = kVectorBytes / sizeof(typename Blend<T>::Lane);
  const bool gains = kLanes > 1 && kLanes < 16 && params.channels % kStep != 0 &&
                     params.output.pixel == params.channels &&
                     params.input.pixel >= params.channels;
  const int spare = gains ? (kStep - 1) / params.channels + 1 : params.cols;
  const int last_input = taps[params.rows + params.cols - 1].high + 1;
  for (int top = begin, bottom = begin; top < end; top = bottom) {
    const auto row = taps[top];
    bottom = top + 1;
    while (kMostRows > 1 && bottom < Lesser(end, top + kMostRows) && taps[bottom].low == row.low &&
           taps[bottom].high == row.high) {
      ++bottom;
    }
    if (kIsKnown<Given> && kLanes > 1 && params.channels * kFewestPixels <= kStep &&
        params.output.pixel == params.channels) {
      BlendSmallPixels(params, input, taps, output, top, bottom);
      continue;
    }
    for (int x = 0; x < params.cols; ++x) {
      const auto col = taps[params.rows + x];
      const T* const corners[] = {
          params.input.At(input, row.low, col.low), params.input.At(input, row.low, col.high),
          params.input.At(input, row.high, col.low), params.input.At(input, row.high, col.high)};
      const bool runs_over = x < params.cols - spare && col.high < last_input - spare;
      const auto blend = [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
        const Blend<T> across(corners, channel, col.weight, access);
        AOTC_NO_UNROLL
        for (int y = top; y < bottom; ++y) {
          across.Write(params.output.At(output, y, x) + channel, taps[y].weight, access);
        }
      };
      int done = 0;
      // Four vectors share the work of finding each row and its weight.
      if constexpr (kSame<T, float> && kLanes > 1 && !kHelium) {
        for (; done + 4 * kStep <= params.channels; done += 4 * kStep) {
          const auto at = [&](int v) AOTC_INLINE_LAMBDA {
            return Blend<T>(corners, done + v * kStep, col.weight, WholeVector{});
          };
          const Blend<T> four[] = {at(0), at(1), at(2), at(3)};
          AOTC_NO_UNROLL
          for (int y = top; y < bottom; ++y) {
            const auto down = taps[y].weight;
            AOTC_UNROLL
            for (int v = 0; v < 4; ++v)
              four[v].Write(params.output.At(output, y, x) + done + v * kStep, down, WholeVector{});
          }
        }
      }
      if (runs_over) {
        for (; done < params.channels; done += kStep) blend(done, WholeVector{});
      } else {
        ForEachVector<typename Blend<T>::Lane>(params.channels - done,
                                               [&](ptrdiff_t i, auto access)
                                                   AOTC_INLINE_LAMBDA { blend(done + i, access); });
      }
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_MOVEMENT_RESIZE_H_
