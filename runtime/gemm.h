// Our convolution engines. A tile of kPixels by kVectors accumulators stays in registers; inputs
// are broadcast, so there are no horizontal sums, and the output stage runs before the only store.
#ifndef AOTC_RUNTIME_GEMM_H_
#define AOTC_RUNTIME_GEMM_H_

#include "runtime/conv.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Sums products over all taps for the pixels at input + offsets[m].
template <typename Math, int kPixels, int kVectors>
AOTC_INLINE void Accumulate(const typename Math::Element* input,
                            const ptrdiff_t (&offsets)[kPixels], const Taps& taps,
                            const typename Math::Weight* weights,
                            typename Math::Sum (&sums)[kPixels][kVectors]) {
  using Sum = typename Math::Sum;
  int rows = taps.rows;
  int cols = taps.cols;
  const auto* run = input;
  for (;;) {
    const auto* at = run;
    const auto* const stop = run + taps.depth;
    AOTC_NO_UNROLL
    do {
      Sum columns[kVectors];
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        columns[v] = Math::Weights(weights + v * kLanes * Math::kDepth);
      }
      weights += kVectors * kLanes * Math::kDepth;
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        const Sum activations = Math::Broadcast(at + offsets[m]);
        AOTC_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[m][v] = Math::Multiply(sums[m][v], activations, columns[v]);
        }
      }
      at += Math::kDepth;
    } while (at < stop);
    run += taps.col_step;
    if (--cols == 0) {
      if (--rows == 0) return;
      cols = taps.cols;
      run = input += taps.row_step;
    }
  }
}

// Weights are in panels of kVectors * kLanes channels: Math::kHeaders values for each channel (the
// bias first), then the weights in the order that Accumulate reads them.
template <typename Math, int kPixels, int kVectors>
AOTC_INLINE void MultiplyBlock(const Block<typename Math::Element, typename Math::Output>& where,
                               const void* weights, const Math& stage) {
  using Sum = typename Math::Sum;
  using Weight = typename Math::Weight;
  constexpr int kChannels = kVectors * kLanes;
  // Local copies, which no store can alias.
  const auto block = where;
  const Math math = stage;
  const ptrdiff_t panel_weights = static_cast<ptrdiff_t>(block.taps.rows) * block.taps.cols *
                                  RoundUp(block.taps.depth, Math::kDepth) * kChannels;

  const auto* headers = static_cast<const float*>(weights);
  for (int channel = 0; channel < block.channels; channel += kChannels) {
    const auto* panel = reinterpret_cast<const Weight*>(headers + Math::kHeaders * kChannels);
    const int channels = Lesser(kChannels, block.channels - channel);
    for (int line = 0; line < block.lines; ++line) {
      const auto* input = block.input_strides.At(block.input, line);
      const auto* residual = Advance(block.residual_strides.At(block.residual, line), channel);
      auto* output = block.output_strides.At(block.output, line) + channel;
      ptrdiff_t offsets[kPixels];
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) offsets[m] = ptrdiff_t{m} * block.input_strides.pixel;

      for (int left = block.pixels; left > 0; left -= kPixels) {
        if (left < kPixels) {  // Spare rows of the tile repeat the first pixel.
          AOTC_UNROLL
          for (int m = 1; m < kPixels; ++m) offsets[m] = m < left ? offsets[m] : 0;
        }
        Sum sums[kPixels][kVectors];
        AOTC_UNROLL
        for (int m = 0; m < kPixels; ++m) {
          AOTC_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            sums[m][v] =
                math.Start(Load<Sum>(headers + v * kLanes), (line + 1) * block.pixels - left + m);
          }
        }
        Accumulate<Math>(input, offsets, block.taps, panel, sums);
        input = block.input_strides.At(input, 0, kPixels);
        AOTC_UNROLL
        for (int m = 0; m < kPixels; ++m) {
          if (__builtin_expect(m >= left, 0)) break;
          math.Finish(sums[m], headers + kChannels, residual, output, channels);
          output = block.output_strides.At(output, 0, 1);
          residual = block.residual_strides.At(residual, 0, 1);
        }
      }
    }
    headers = reinterpret_cast<const float*>(panel + panel_weights);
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

  FloatLimits limits;

  static AOTC_INLINE F32 Weights(const float* from) { return Load<F32>(from); }
  static AOTC_INLINE F32 Broadcast(const float* from) { return Splat(*from); }
  static AOTC_INLINE F32 Multiply(F32 sum, F32 a, F32 w) { return MulAdd(a, w, sum); }
  AOTC_INLINE F32 Start(F32 bias, int /*pixel*/) const { return bias; }

  template <int kVectors>
  AOTC_INLINE void Finish(const F32 (&sums)[kVectors], const float* /*scales*/,
                          const float* residual, float* output, int channels) const {
    const auto finish = [&](int v, auto access) AOTC_INLINE_LAMBDA {
      F32 sum = sums[v];
      if constexpr (kResidual) sum += ReadFloats(residual + v * kLanes, access);
      access.Write(output + v * kLanes, limits.Apply(sum));
    };
    if (__builtin_expect(channels == kVectors * kLanes, 1)) {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) finish(v, WholeVector{});
      return;
    }
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int count = Lesser(channels - v * kLanes, kLanes);
      if (count > 0) finish(v, PartVector{4 * count});
    }
  }
};

template <int kPixels, int kVectors, bool kResidual>
struct FloatTile {
  using Stager = CopyStager<float>;
  using Output = float;
  using Stage = FloatLimits;

  static AOTC_NOINLINE void Run(const Block<float, float>& block, const void* weights,
                                const Stage& stage, void* /*scratch*/) {
    MultiplyBlock<FloatMath<kResidual>, kPixels, kVectors>(block, weights, {stage});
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

  Int8Stage stage;
  const int32_t* corrections;  // For each pixel, with a filter zero point.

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
      const auto add = [&](const ByteSource& source) AOTC_INLINE_LAMBDA {
        return stage.residual.limits.template Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA {
          return stage.residual.Add(Round(inner.Apply(scaled(v))), source.Quarter(v));
        });
      };
      Bytes copy;
      if (__builtin_expect(channels != kVectors * kLanes, 0)) {
        copy = LoadFirst<Bytes>(residual, channels);
        residual = reinterpret_cast<const int8_t*>(&copy);
      }
      result = add(ByteSource(residual, WholeVector{}));
    } else {
      result = limits.Apply<kVectors>([&](int v) AOTC_INLINE_LAMBDA { return Round(scaled(v)); });
    }
    StoreFirst<kVectors * kLanes>(output, result, channels);
  }
};

// Writes -zero_point * (the sum of its inputs) for each pixel. `ones` holds a 1 for each element
// of a run, then zeros to the end of the vector.
inline AOTC_NOINLINE void CorrectForFilterZeroPoint(const Block<Staged, int8_t>& where,
                                                    const int8_t* ones, int32_t zero_point,
                                                    int32_t* corrections) {
  const auto block = where;
  const Taps& taps = block.taps;
  for (int line = 0; line < block.lines; ++line) {
    for (int pixel = 0; pixel < block.pixels; ++pixel) {
      const Staged* input = block.input_strides.At(block.input, line, pixel);
      I32 sum = {};
      for (int row = 0; row < taps.rows; ++row) {
        for (int col = 0; col < taps.cols; ++col) {
          const Staged* run = input + row * taps.row_step + col * taps.col_step;
          for (int i = 0; i < taps.depth; i += kLanes * kDotDepth) {
            sum = Dot(sum, LoadStaged(run + i), LoadWeights(ones + i));
          }
        }
      }
      *corrections++ = static_cast<int32_t>(SumLanes<uint32_t>(sum) * -zero_point);
    }
  }
}

// With a filter zero point the weights start with the `ones` above, and scratch with the
// corrections.
template <int kPixels, int kVectors, bool kResidual, bool kFilterZeroPoint>
struct Int8Tile {
  using Stager = DotStager;
  using Output = int8_t;
  using Stage = Int8Stage;

  static AOTC_NOINLINE void Run(const Block<Staged, int8_t>& block, const void* weights,
                                const Stage& stage, void* scratch) {
    auto* corrections = static_cast<int32_t*>(scratch);
    if constexpr (kFilterZeroPoint) {
      const auto* ones = static_cast<const int8_t*>(weights);
      CorrectForFilterZeroPoint(block, ones, stage.filter_zero_point, corrections);
      weights = ones + RoundUp(block.taps.depth, kVectorBytes);
    }
    MultiplyBlock<Int8Math<kResidual, kFilterZeroPoint>, kPixels, kVectors>(block, weights,
                                                                            {stage, corrections});
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_GEMM_H_
