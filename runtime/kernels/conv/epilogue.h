// How a convolution's sums become results, just before the only store. An epilogue has:
//
//   Output
//   kHeaderRows           rows of constants that a panel of weights starts with
//   kSideBytes            the step from channel to channel in its side operand, such as a residual
//   kFinishesInRegisters  whether it has registers enough while a tile is still in them
//   kMasksCheaply         whether a partial panel is as quick as a whole one
//   Finish(one pixel's sums, headers, side, output, channels)
//
// Sums start at header row 0.
#ifndef AOTC_RUNTIME_KERNELS_CONV_EPILOGUE_H_
#define AOTC_RUNTIME_KERNELS_CONV_EPILOGUE_H_

#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Rows of 32-bit values, with one in each row for each channel.
struct ChannelRows {
  const float* first;
  ptrdiff_t stride;

  template <typename V>
  AOTC_INLINE V Get(ptrdiff_t row, ptrdiff_t vector) const {
    return Load<V>(first + row * stride + vector * kLanes);
  }
};

// A copy that stays in registers. The rows themselves are loaded again after every store.
template <int kRows, int kVectors>
class HeldRows {
 public:
  AOTC_INLINE explicit HeldRows(ChannelRows rows) {
    AOTC_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) held_[i] = rows.Get<F32>(i / kVectors, i % kVectors);
  }
  AOTC_INLINE ChannelRows rows() const {
    return {reinterpret_cast<const float*>(held_), kVectors * kLanes};
  }

 private:
  F32 held_[kRows * kVectors];
};

// Calls body(v, access) for each of a panel's vectors that holds any of `channels` 32-bit values.
template <int kVectors, typename Body>
AOTC_INLINE void ForEachVectorOfPanel(int channels, Body body) {
  AOTC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const int count = channels - v * kLanes;
    if (count >= kLanes) {
      body(v, WholeVector{});
    } else if (count > 0) {
      body(v, PartVector{4 * count});
    }
  }
}

template <bool kResidual, bool kHasMin = true, bool kHasMax = true>
struct FloatEpilogue {
  using Output = float;
  static constexpr int kHeaderRows = 1;
  static constexpr int kSideBytes = 4;
  static constexpr bool kFinishesInRegisters = true;
  static constexpr bool kMasksCheaply = false;

  FloatLimits limits;

  template <typename Access>
  AOTC_INLINE F32 Result(F32 sum, const char* side, int vector, Access access) const {
    const auto* residual = reinterpret_cast<const float*>(side);
    if constexpr (kResidual) sum = Plus(sum, ReadFloats(residual + vector * kLanes, access));
    if constexpr (kHasMin) sum = Max(Splat(limits.min), sum);
    if constexpr (kHasMax) sum = Min(Splat(limits.max), sum);
    return sum;
  }

  template <int kVectors>
  AOTC_INLINE void Finish(const F32 (&sums)[kVectors], ChannelRows /*headers*/, const char* side,
                          float* output, int channels) const {
    const auto result = [&](int v, auto access)
                            AOTC_INLINE_LAMBDA { return Result(sums[v], side, v, access); };
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)
      if (const int odd = v | 1; odd < kVectors && (odd + 1) * kLanes <= channels) {
        if (v != odd) StorePair(output + v * kLanes, result(v, access), result(odd, access));
        return;
      }
#endif
      access.Write(output + v * kLanes, result(v, access));
    });
  }
};

// Every scaled sum must fit in 32 bits. Header row 1 has the scales.
template <bool kResidual>
struct Int8Epilogue {
  using Output = int8_t;
  static constexpr int kHeaderRows = 2;
  static constexpr int kSideBytes = 1;
  static constexpr bool kFinishesInRegisters = !kResidual;
  static constexpr bool kMasksCheaply = kLanes == 16;

  Int8Limits limits;
  Int8Sum residual;  // a is this layer's result less its zero point; b is the residual.

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows headers, const char* side,
                          int8_t* output, int channels) const {
    AOTC_UNROLL
    for (int first = 0; first < kVectors; first += 4) {  // Four vectors narrow to one of bytes.
      const int done = first * kLanes;
      if (first > 0 && done >= channels) continue;
      FinishGroup<Lesser(kVectors, 4)>(
          [&](int v) AOTC_INLINE_LAMBDA {
            const int index = Lesser(first + v, kVectors - 1);
            return Requantize(sums[index], headers.Get<F32>(1, index));
          },
          reinterpret_cast<const int8_t*>(Advance(side, done)), output + done,
          kVectors > 4 ? Lesser(channels - done, kVectorBytes) : channels);
    }
  }

 private:
  template <int kVectors, typename Steps>
  AOTC_INLINE void FinishGroup(Steps steps, [[maybe_unused]] const int8_t* other, int8_t* output,
                               int channels) const {
    Bytes result;
    if constexpr (kResidual) {
      Bytes copy;
      if (__builtin_expect(channels != kVectors * kLanes, 0)) {
        copy = LoadFirst<Bytes>(other, channels);
        other = reinterpret_cast<const int8_t*>(&copy);
      }
      result = residual.limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
        const I32 own =
            Clamped(steps(v), limits.min - limits.zero_point, limits.max - limits.zero_point);
        return residual.Add(own, Widen(other + v * kLanes));
      });
    } else {
      result = limits.Apply<kVectors>(steps);
    }
    StoreFirst<kVectors * kLanes>(output, result, channels);
  }
};

// The int32 sums as they are.
struct SumsEpilogue {
  using Output = int32_t;
  static constexpr int kHeaderRows = 1;
  static constexpr int kSideBytes = 0;
  static constexpr bool kFinishesInRegisters = true;
  static constexpr bool kMasksCheaply = false;

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows /*headers*/,
                          const char* /*side*/, int32_t* output, int channels) const {
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      access.Write(output + v * kLanes, sums[v]);
    });
  }
};

// Requantizes sums of 32 or 64 bits, by any scale, to any type of up to 16 bits. The side operand
// has the bias and the scales, so layers that differ only in those can share their weights.
//
// Its rows are the bias and a float scale. In fixed point they are the low and high halves of the
// bias, and 64 times a multiplier plus a shift.
template <typename Out, bool kFixedPoint>
struct GeneralEpilogue {
  using Output = Out;
  static constexpr int kHeaderRows = 1;
  static constexpr int kSideBytes = 4;
  static constexpr bool kFinishesInRegisters = false;
  static constexpr bool kMasksCheaply = false;

  StepRounding rounding;
  int32_t side_stride;

  template <typename Sum, int kVectors>
  AOTC_INLINE void Finish(const Sum (&sums)[kVectors], ChannelRows /*headers*/, const char* side,
                          Out* output, int channels) const {
    const ChannelRows rows = {reinterpret_cast<const float*>(side), side_stride};
    ForEachVector<float>(channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
      StoreLanes(output + channel, Results(sums[channel / kLanes], rows, channel / kLanes), access);
    });
  }

 private:
  template <typename Sum>
  AOTC_INLINE I32 Results(const Sum& sum, ChannelRows rows, ptrdiff_t v) const {
    const I32 bias = rows.Get<I32>(0, v);
    if constexpr (kFixedPoint) {
      const auto finish = [limits = rounding](int64_t part, uint32_t low, uint64_t high,
                                              int32_t scale) {
        const int64_t total = WrappingSum(part, static_cast<int64_t>(high << 32 | low));
        const int64_t product = WrappingProduct<int64_t>(total, scale >> 6);
        const int64_t steps = ((product >> ((scale - 1) & 63)) + 1) >> 1;
        return static_cast<int32_t>(
            Greater<int64_t>(Lesser<int64_t>(steps + limits.zero_point, limits.max), limits.min));
      };
      return EachLane(finish, sum, bias, rows.Get<I32>(1, v), rows.Get<I32>(2, v));
    } else if constexpr (kSame<Sum, Longs>) {
      const auto add = [](int64_t a, int32_t b) { return static_cast<float>(a + b); };
      return rounding(Times(EachLane(add, sum, bias), rows.Get<F32>(1, v)));
    } else if constexpr (kSoftFloat && sizeof(Out) == 1) {
      const int32_t zero = rounding.zero_point;
      const I32 steps = Requantize(WrappingSum(sum, bias), rows.Get<F32>(1, v));
      return Clamped(steps, rounding.min - zero, rounding.max - zero) + zero;
    } else {
      return rounding(Times(ToFloat(WrappingSum(sum, bias)), rows.Get<F32>(1, v)));
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_EPILOGUE_H_
