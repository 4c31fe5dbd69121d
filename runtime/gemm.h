// Our float and int8 convolution engines: the arithmetic for runtime/gemm_loops.h. The output stage
// runs before the only store.
#ifndef AOTC_RUNTIME_GEMM_H_
#define AOTC_RUNTIME_GEMM_H_

#include "runtime/conv.h"
#include "runtime/gemm_loops.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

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

template <bool kResidual>
struct FloatMath {
  using Element = float;
  using Weight = float;
  using Output = float;
  using Sum = F32;
  static constexpr int kDepth = 1;
  static constexpr int kHeaders = 1;
  // Whether the output stage has registers enough while the tile is still in them.
  static constexpr bool kFinishesInRegisters = true;
  static constexpr bool kMasksCheaply = false;  // Whether a partial panel is as quick as a whole.

  FloatLimits limits;

  static AOTC_INLINE F32 Weights(const float* from) { return Load<F32>(from); }
  static AOTC_INLINE F32 Broadcast(const float* from) { return Splat(*from); }
  static AOTC_INLINE F32 Multiply(F32 sum, F32 a, F32 w) { return MulAdd(a, w, sum); }
  AOTC_INLINE F32 Start(F32 bias, int /*pixel*/) const { return bias; }

  template <int kVectors>
  AOTC_INLINE void Finish(const F32 (&sums)[kVectors], const float* /*scales*/,
                          const float* residual, float* output, int channels) const {
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      F32 sum = sums[v];
      if constexpr (kResidual) sum += ReadFloats(residual + v * kLanes, access);
      access.Write(output + v * kLanes, limits.Apply(sum));
    });
  }
};

template <typename Base>
struct ZeroSkippingMath : Base {
  static AOTC_INLINE F32 Multiply(F32 sum, F32 a, F32 w) {
    return w == 0 ? sum : MulAdd(a, w, sum);
  }
};

// For a filter that is filled out with zeros: see kHasFiller.
template <typename Base>
struct FilledMath : Base {
  using ZeroSkipping = ZeroSkippingMath<Base>;
};

template <bool kFilled, typename Base>
struct FilledIf {
  using Math = Base;
};
template <typename Base>
struct FilledIf<true, Base> {
  using Math = FilledMath<Base>;
};

template <int kPixels, int kVectors, bool kResidual, bool kFilled, typename Runs = AnyRuns>
struct FloatTile {
  using Stager = CopyStager<float>;
  using Output = float;
  using Stage = FloatLimits;

  static AOTC_NOINLINE void Run(const Block<float, float>& block, const void* weights,
                                const Stage& stage, void* /*scratch*/) {
    using Math = typename FilledIf<kFilled, FloatMath<kResidual>>::Math;
    MultiplyBlock<Math, kPixels, kVectors, Runs>(block, weights, Math{FloatMath<kResidual>{stage}});
  }
};

struct Int8Stage {
  Int8Limits limits;
  int8_t filter_zero_point;
  Int8Sum residual;  // a is this layer's result less its zero point; b is the residual.
};

template <bool kResidual, bool kFilterZeroPoint>
struct Int8Math {
  using Element = Staged;
  using Weight = int8_t;
  using Output = int8_t;
  using Sum = I32;
  static constexpr int kDepth = kDotDepth;
  static constexpr int kHeaders = 2;  // Bias and scale.
  static constexpr bool kFinishesInRegisters = !kResidual;
  static constexpr bool kMasksCheaply = kLanes == 16;

  Int8Stage stage;
  const int32_t* corrections = nullptr;  // For each pixel, with a filter zero point.

  static AOTC_INLINE I32 Weights(const int8_t* from) { return LoadWeights(from); }
  static AOTC_INLINE I32 Broadcast(const Staged* from) { return BroadcastStaged(from); }
  static AOTC_INLINE I32 Multiply(I32 sum, I32 a, I32 w) { return Dot(sum, a, w); }
  AOTC_INLINE I32 Start(I32 bias, [[maybe_unused]] int pixel) const {
    if constexpr (kFilterZeroPoint) return bias + corrections[pixel];
    return bias;
  }

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], const float* scales,
                          [[maybe_unused]] const int8_t* residual, int8_t* output,
                          int channels) const {
    static_assert(kVectors <= 4, "one Narrow takes four vectors");
    const Int8Limits& limits = stage.limits;
    const auto scaled = [&](int v) AOTC_INLINE_LAMBDA {
      return ToFloat(sums[v % kVectors]) * Load<F32>(scales + v * kLanes);
    };
    Bytes result;
    if constexpr (kResidual) {
      const FloatLimits inner = {static_cast<float>(limits.min - limits.zero_point),
                                 static_cast<float>(limits.max - limits.zero_point)};
      Bytes copy;
      if (__builtin_expect(channels != kVectors * kLanes, 0)) {
        copy = LoadFirst<Bytes>(residual, channels);
        residual = reinterpret_cast<const int8_t*>(&copy);
      }
      result = stage.residual.limits.template Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
        return stage.residual.Add(Round(inner.Apply(scaled(v))), Widen(residual + v * kLanes));
      });
    } else {
      result = limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA { return Round(scaled(v)); });
    }
    StoreFirst<kVectors * kLanes>(output, result, channels);
  }
};

// Writes -zero_point * (the sum of its inputs) for each pixel. `ones` holds a 1 for each element
// of a run, then zeros to the end of the vector.
template <typename Output>
AOTC_NOINLINE void CorrectForFilterZeroPoint(const Block<Staged, Output>& where, const int8_t* ones,
                                             int32_t zero_point, int32_t* corrections) {
  constexpr int kPixels = 8;
  const auto block = where;
  const Taps& taps = block.taps;
  for (int line = 0; line < block.lines; ++line, corrections += block.pixels) {
    for (int first = 0; first < block.pixels; first += kPixels) {
      const Staged* inputs[kPixels];
      I32 sums[kPixels];
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        inputs[m] = block.input_strides.At(block.input, line, Lesser(first + m, block.pixels - 1));
        sums[m] = I32{};
      }
      for (int row = 0; row < taps.rows; ++row) {
        for (int col = 0; col < taps.cols; ++col) {
          const ptrdiff_t run = row * taps.row_step + col * taps.col_step;
          for (int i = 0; i < taps.depth; i += kLanes * kDotDepth) {
            const I32 weights = LoadWeights(ones + i);
            AOTC_UNROLL
            for (int m = 0; m < kPixels; ++m)
              sums[m] = Dot(sums[m], LoadStaged(inputs[m] + run + i), weights);
          }
        }
      }
      // Spare results land on the next line's, or in the room that scratch has after the last.
#if defined(AOTC_X86) && AOTC_SIMD_LANES > 4
      FoldLanesInPlace<kLanes, kPixels>(sums);
      StoreFirst<4 * kPixels>(corrections + first, sums[0] * -zero_point, 4 * kPixels);
#else
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        corrections[first + m] = static_cast<int32_t>(SumLanes<uint32_t>(sums[m]) * -zero_point);
      }
#endif
    }
  }
}

// With a filter zero point the weights start with the `ones` above, and scratch with the
// corrections.
template <typename Math, int kPixels, int kVectors, bool kFilterZeroPoint, typename Runs = AnyRuns>
struct Int8Engine {
  using Stager = DotStager;
  using Output = typename Math::Output;
  using Stage = Int8Stage;

  static AOTC_NOINLINE void Run(const Block<Staged, Output>& block, const void* weights,
                                const Stage& stage, void* scratch) {
    Math math;
    math.stage = stage;
    if constexpr (kFilterZeroPoint) {
      auto* corrections = static_cast<int32_t*>(scratch);
      const auto* ones = static_cast<const int8_t*>(weights);
      CorrectForFilterZeroPoint(block, ones, stage.filter_zero_point, corrections);
      math.corrections = corrections;
      weights = ones + RoundUp(block.taps.depth, kVectorBytes);
    }
    MultiplyBlock<Math, kPixels, kVectors, Runs>(block, weights, math);
  }
};

template <int kPixels, int kVectors, bool kResidual, bool kFilterZeroPoint, typename Runs = AnyRuns>
using Int8Tile =
    Int8Engine<Int8Math<kResidual, kFilterZeroPoint>, kPixels, kVectors, kFilterZeroPoint, Runs>;

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_GEMM_H_
