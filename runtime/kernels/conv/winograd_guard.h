// Keeps float Winograd as accurate as a direct sum.
//
// Winograd's rounding error grows with all the inputs of a tile, and not just with those under an
// output's window. So the input transform measures each tile's norm, and a result is trusted only
// if it, or its bias, is far larger than the error that this norm can cause. The few others, and
// all of a tile that holds a NaN or an infinity, are summed directly.
#ifndef AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_GUARD_H_
#define AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_GUARD_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/simd/vector_math.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The Euclidean norm of a tile's inputs, each channel weighted by how much the filter uses it.
class TileNorm {
 public:
  template <typename V, int kCount>
  AOTC_INLINE void AddRow(const V (&values)[kCount]) {
    F32 row = {};
    AOTC_UNROLL
    for (const V& value : values) {
      const F32 lanes = BitCast<F32>(value);
      row = MulAdd(lanes, lanes, row);
      bits_ |= BitCast<I32>(lanes);
    }
    squares_ = Plus(squares_, row);
  }

  // Ends one vector of channels.
  AOTC_INLINE void Weigh(const float* squared_weights) {
    total_ = MulAdd(squares_, Load<F32>(squared_weights), total_);
    squares_ = F32{};
  }

  // Up to 6% too large. Zero only if every input is, and infinite if any is not finite.
  AOTC_INLINE float Result() const {
    constexpr float kLostToUnderflow = 0x1p-104F;
    const F32 any_input =
        BitCast<F32>((bits_ & ~kSignBit) != 0 ? BitCast<I32>(Splat(1.0F)) : I32{});
    const float total = SumLanes<float>(MulAdd(any_input, Splat(kLostToUnderflow), total_));
    if (total == 0) return 0;
    // Halving the exponent takes a square root, with no call to the C library.
    return total < kInfinity ? BitCast<float>((BitCast<int32_t>(total) >> 1) + 0x1FC00000)
                             : kInfinity;
  }

 private:
  F32 total_ = {};
  F32 squares_ = {};
  I32 bits_ = {};
};

// The magnitude above which a result can be trusted, for a vector of channels. `gains` turn a norm
// into that magnitude. Up to `safe_norms`, the bias alone is large enough.
AOTC_INLINE F32 TrustedAbove(float norm, const float* gains, const float* safe_norms) {
  constexpr float kNearUnderflow = 0x1p-115F;
  const F32 gain = Load<F32>(gains);  // Zero only in spare lanes.
  const F32 least = MulAdd(gain, Splat(norm), Splat(kNearUnderflow));
  return IsLess(Load<F32>(safe_norms), Splat(norm)) && IsLess(F32{}, gain) ? least : Splat(-1.0F);
}

template <typename V, int kCount>
AOTC_INLINE bool AreTrusted(const V (&results)[kCount], F32 trusted_above) {
  F32 least = Magnitude(BitCast<F32>(results[0]));
  AOTC_UNROLL
  for (int i = 1; i < kCount; ++i) least = Min(least, Magnitude(BitCast<F32>(results[i])));
  return AllLess(trusted_above, least);
}

// The products of one output. `filter` is its channel's, as [rows, cols, depth].
AOTC_INLINE float DirectSum(const ConvGeometry& conv, const float* input, const float* filter,
                            int y, int x) {
  const int top = conv.rows.Start(y), left = conv.cols.Start(x);
  const Span rows(conv.rows, top, conv.rows.size), cols(conv.cols, left, conv.cols.size);
  F32 total = {};
  for (int row = rows.before; row < rows.before + rows.inside; ++row) {
    for (int col = cols.before; col < cols.before + cols.inside; ++col) {
      const float* values = conv.input.At(input, top + row, left + col);
      const float* weights = filter + ptrdiff_t{row * conv.cols.size + col} * conv.depth;
      F32 tap = {};
      ForEachVector<float>(conv.depth, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
        tap = MulAdd(ReadFloats(values + i, access), ReadFloats(weights + i, access), tap);
      });
      total = Plus(total, tap);
    }
  }
  return SumLanes<float>(total);
}

// A vector of channels for each of `pixels` neighbouring outputs, from (y, x) on.
struct ResultRow {
  float* results;
  int y;
  int x;
  int pixels;
  int channel;
  const float* biases;
};

inline AOTC_NOINLINE void SumUntrustedDirectly(const ConvGeometry& conv, const float* input,
                                               const float* filter, const ResultRow& row,
                                               F32 trusted_above) {
  const ptrdiff_t terms = ptrdiff_t{conv.rows.size} * conv.cols.size * conv.depth;
  const int channels = Lesser(kLanes, conv.channels - row.channel);
  for (int pixel = 0; pixel < row.pixels; ++pixel) {
    float* results = row.results + pixel * kLanes;
    if (AllLess(trusted_above, Magnitude(Load<F32>(results)))) continue;
    for (int lane = 0; lane < channels; ++lane) {
      if (Lane(trusted_above, lane) < __builtin_fabsf(results[lane])) continue;
      results[lane] =
          row.biases[lane] +
          DirectSum(conv, input, filter + (row.channel + lane) * terms, row.y, row.x + pixel);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_GUARD_H_
