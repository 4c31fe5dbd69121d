// Float convolution with stride 1 by Winograd's minimal filtering, in one or two dimensions.
//
// Each tile of input is transformed, multiplied at every position by a matrix of transformed
// weights, and transformed back. Weights come in panels of kVectors * kLanes channels: the biases,
// then one matrix for each position.
#ifndef AOTC_RUNTIME_WINOGRAD_H_
#define AOTC_RUNTIME_WINOGRAD_H_

#include "runtime/gemm.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Gives kOutputs results of a filter with kTaps from kSize products. The polynomials are evaluated
// at 0, at pairs of opposite points and at infinity, in that order. The compiler transforms the
// weights for the same points.
template <int kOutputs, int kTaps>
class Winograd1D {
 public:
  static constexpr int kSize = kOutputs + kTaps - 1;
  static_assert(kSize == 1 || kSize == 4 || kSize == 6 || kSize == 8);

  static AOTC_INLINE void Forward(const F32 (&in)[kSize], F32 (&out)[kSize]) {
    if constexpr (kSize == 1) {
      out[0] = in[0];
    } else {
      constexpr Tables kTables = MakeTables();
      out[0] = Weighted<kPairs + 1>(kTables.all, in, 0);
      out[kSize - 1] = Weighted<kPairs + 1>(kTables.all, in, 1);
      AOTC_UNROLL
      for (int pair = 0; pair < kPairs; ++pair) {
        const F32 odd = Weighted<kPairs>(kTables.others[pair], in, 1);
        const F32 even = Weighted<kPairs>(kTables.others[pair], in, 2);
        out[1 + 2 * pair] = AddScaled(odd, Point(pair), even);
        out[2 + 2 * pair] = AddScaled(odd, -Point(pair), even);
      }
    }
  }

  static AOTC_INLINE void Backward(const F32 (&in)[kSize], F32 (&out)[kOutputs]) {
    out[0] = in[0];
    if constexpr (kSize > 1) out[kOutputs - 1] = in[kSize - 1];
    AOTC_UNROLL
    for (int pair = 0; pair < kPairs; ++pair) {
      const F32 parts[] = {in[1 + 2 * pair] + in[2 + 2 * pair],
                           in[1 + 2 * pair] - in[2 + 2 * pair]};
      float power = 1;
      AOTC_UNROLL
      for (int i = 0; i < kOutputs; ++i, power *= Point(pair)) {
        const bool is_new = pair == 0 && i > 0 && i < kOutputs - 1;
        out[i] = is_new ? parts[i % 2] * power : AddScaled(parts[i % 2], power, out[i]);
      }
    }
  }

 private:
  static constexpr int kPairs = (kSize - 1) / 2;

  // Products of (x^2 - point^2), by power of x^2: over all pairs, and over all but one.
  struct Tables {
    float all[4];
    float others[3][4];
  };

  // Points near 1 round least.
  static constexpr float Point(int pair) {
    if (kSize == 6) return pair == 0 ? 0.625F : 1.5F;
    return pair == 0 ? 1 : pair == 1 ? 0.5F : 2;
  }

  static constexpr Tables MakeTables() {
    Tables tables = {};
    for (int skipped = 0; skipped <= kPairs; ++skipped) {
      float* product = skipped < kPairs ? tables.others[skipped] : tables.all;
      product[0] = 1;
      for (int pair = 0; pair < kPairs; ++pair) {
        for (int i = 3; pair != skipped && i >= 0; --i) {
          product[i] = (i > 0 ? product[i - 1] : 0) - product[i] * Point(pair) * Point(pair);
        }
      }
    }
    return tables;
  }

  static AOTC_INLINE F32 AddScaled(F32 value, float factor, F32 sum) {
    return factor == 1    ? sum + value
           : factor == -1 ? sum - value
                          : MulAdd(value, Splat(factor), sum);
  }

  // Over every other input from `first`. The last coefficient is 1.
  template <int kTerms>
  static AOTC_INLINE F32 Weighted(const float* coefficients, const F32 (&in)[kSize], int first) {
    F32 sum = in[first + 2 * (kTerms - 1)];
    AOTC_UNROLL
    for (int i = 0; i < kTerms - 1; ++i) sum = AddScaled(in[first + 2 * i], coefficients[i], sum);
    return sum;
  }
};

struct WinogradParams {
  Axis rows;
  Axis cols;
  int32_t depth;
  int32_t channels;
  Strides input;
  Strides output;
  Strides residual;
  bool adds_residual;
  int32_t block_tiles;
  // In floats, between the matrices of neighbouring positions. The products come first in scratch.
  int32_t product_stride;
  int32_t input_stride;
  FloatLimits limits;
};

// Multiplies the transformed inputs of `tiles` tiles by one panel, at every position. Weights too
// large for the cache are fetched one position ahead, spread over all passes through this one.
template <int kPixels, int kVectors, int kPrefetchBytes>
AOTC_NOINLINE void MultiplyPositions(const WinogradParams& params, int positions, int tiles,
                                     const float* inputs, const float* weights, float* products) {
  constexpr int kChannels = kVectors * kLanes;
  const ptrdiff_t pitch = RoundUp(params.depth, kLanes);
  const Taps taps = {1, 1, params.depth, 0, 0};
  for (volatile int position = 0; position < positions; position = position + 1) {
    for (volatile int first = 0; first < tiles; first = first + kPixels) {
      ptrdiff_t offsets[kPixels];
      F32 sums[kPixels][kVectors];
      const int left = tiles - first;
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        offsets[m] = m < left ? m * pitch : 0;
        AOTC_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[m][v] = F32{};
      }
      const float* matrix = weights + ptrdiff_t{position} * params.depth * kChannels;
      const auto* next = reinterpret_cast<const char*>(Advance(matrix, params.depth * kChannels));
      Accumulate<FloatMath<false>, 1, kPrefetchBytes>(
          inputs + ptrdiff_t{position} * params.input_stride + first * pitch, offsets, taps, matrix,
          sums, Advance(next, first / kPixels * params.depth * kPrefetchBytes));
      float* to = products + ptrdiff_t{position} * params.product_stride + first * kChannels;
      AOTC_UNROLL
      for (int i = 0; i < kPixels * kVectors; ++i) {
        Store(to + i * kLanes, sums[i / kVectors][i % kVectors]);
      }
    }
  }
}

// Where the pixels of a tile are along one axis, and which of them exist.
template <int kCount>
struct TileAxis {
  int first;
  uint32_t inside = 0;

  AOTC_INLINE TileAxis(int start, int extent) : first(start) {
    const int low = Lesser(Greater(-start, 0), kCount);
    const int high = Greater(Lesser(extent - start, kCount), low);
    inside = (1U << high) - (1U << low);
  }
  AOTC_INLINE bool Has(int i) const { return (inside >> i & 1) != 0; }
  AOTC_INLINE bool whole() const { return inside == (1U << kCount) - 1; }
};

template <typename Rows, typename Cols>
AOTC_NOINLINE void TransformInput(const WinogradParams& params, const float* input, int top,
                                  int left, float* to) {
  const TileAxis<Rows::kSize> rows(top, params.rows.input);
  const TileAxis<Cols::kSize> cols(left, params.cols.input);
  const Strides strides = params.input;
  const ptrdiff_t position_stride = params.input_stride;
  const float* corner = strides.At(input, top, left);
  ForEachVector<float>(params.depth, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
    F32 half[Cols::kSize][Rows::kSize];
    AOTC_NO_UNROLL
    for (int y = 0; y < Rows::kSize; ++y) {
      const float* row = strides.At(Advance(corner, channel), y);
      F32 in[Cols::kSize], out[Cols::kSize];
      if (__builtin_expect(rows.Has(y) && cols.whole(), 1)) {
        AOTC_UNROLL
        for (int x = 0; x < Cols::kSize; ++x) in[x] = ReadFloats(strides.At(row, 0, x), access);
      } else {
        AOTC_UNROLL
        for (int x = 0; x < Cols::kSize; ++x) {
          in[x] = rows.Has(y) && cols.Has(x) ? ReadFloats(strides.At(row, 0, x), access) : F32{};
        }
      }
      Cols::Forward(in, out);
      AOTC_UNROLL
      for (int x = 0; x < Cols::kSize; ++x) half[x][y] = out[x];
    }
    float* position = to + channel;
    AOTC_NO_UNROLL
    for (int x = 0; x < Cols::kSize; ++x) {
      F32 out[Rows::kSize];
      Rows::Forward(half[x], out);
      AOTC_UNROLL
      for (int y = 0; y < Rows::kSize; ++y, position += position_stride) Store(position, out[y]);
    }
  });
}

template <typename Rows, typename Cols, int kHeight, int kWidth>
AOTC_NOINLINE void TransformOutput(const WinogradParams& params, const float* products,
                                   const float* biases, int channels, const float* residual,
                                   float* output, int top, int left) {
  const int height = Lesser(kHeight, params.rows.output - top);
  const int width = Lesser(kWidth, params.cols.output - left);
  const FloatLimits limits = params.limits;
  const Strides strides = params.output;
  const Strides residual_strides = params.residual;
  const bool adds = params.adds_residual;
  const ptrdiff_t position_stride = params.product_stride;
  output = strides.At(output, top, left);
  residual = residual_strides.At(residual, top, left);
  ForEachVector<float>(channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
    F32 half[kHeight][Cols::kSize];
    const float* position = products + channel;
    AOTC_NO_UNROLL
    for (int x = 0; x < Cols::kSize; ++x) {
      F32 in[Rows::kSize], out[kHeight];
      AOTC_UNROLL
      for (int y = 0; y < Rows::kSize; ++y, position += position_stride)
        in[y] = Load<F32>(position);
      Rows::Backward(in, out);
      AOTC_UNROLL
      for (int y = 0; y < kHeight; ++y) half[y][x] = out[y];
    }
    const F32 bias = Load<F32>(biases + channel);
    AOTC_NO_UNROLL
    for (int y = 0; y < height; ++y) {
      F32 out[kWidth];
      Cols::Backward(half[y], out);
      AOTC_UNROLL
      for (int x = 0; x < kWidth; ++x) {
        if (x == width) break;
        F32 sum = out[x] + bias;
        if (adds) sum += ReadFloats(residual_strides.At(residual, y, x) + channel, access);
        access.Write(strides.At(output, y, x) + channel, limits.Apply(sum));
      }
    }
  });
}

// Computes rows [begin, end) of tiles, each of kHeight by kWidth outputs.
template <int kHeight, int kRowTaps, int kWidth, int kColTaps, int kPixels, int kVectors,
          int kPrefetchBytes>
AOTC_NOINLINE void Winograd(const WinogradParams& params, const float* input, const void* weights,
                            const float* residual, float* output, void* scratch, int begin,
                            int end) {
  using Rows = Winograd1D<kHeight, kRowTaps>;
  using Cols = Winograd1D<kWidth, kColTaps>;
  constexpr int kPositions = Rows::kSize * Cols::kSize;
  constexpr int kChannels = kVectors * kLanes;
  const int across = (params.cols.output + kWidth - 1) / kWidth;
  auto* products = static_cast<float*>(scratch);
  float* inputs = products + ptrdiff_t{kPositions} * params.product_stride;

  for (int first = begin * across; first < end * across; first += params.block_tiles) {
    const int tiles = Lesser<int>(params.block_tiles, end * across - first);
    const auto each_tile = [&](auto visit) AOTC_INLINE_LAMBDA {
      for (int tile = 0, y = first / across, x = first % across; tile < tiles; ++tile) {
        visit(tile, y * kHeight, x * kWidth);
        if (++x == across) x = 0, ++y;
      }
    };
    each_tile([&](ptrdiff_t tile, int top, int left) {
      TransformInput<Rows, Cols>(params, input, params.rows.Start(top), params.cols.Start(left),
                                 inputs + tile * RoundUp(params.depth, kLanes));
    });
    const auto* panel = static_cast<const float*>(weights);
    for (int channel = 0; channel < params.channels; channel += kChannels) {
      MultiplyPositions<kPixels, kVectors, kPrefetchBytes>(params, kPositions, tiles, inputs,
                                                           panel + kChannels, products);
      each_tile([&](ptrdiff_t tile, int top, int left) {
        TransformOutput<Rows, Cols, kHeight, kWidth>(params, products + tile * kChannels, panel,
                                                     Lesser(kChannels, params.channels - channel),
                                                     Advance(residual, channel),
                                                     Advance(output, channel), top, left);
      });
      panel += kChannels * (1 + ptrdiff_t{kPositions} * params.depth);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_WINOGRAD_H_
