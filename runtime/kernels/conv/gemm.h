// The products that the loops of gemm_loops.h can sum.
#ifndef AOTC_RUNTIME_KERNELS_CONV_GEMM_H_
#define AOTC_RUNTIME_KERNELS_CONV_GEMM_H_

#include "runtime/kernels/conv/gemm_loops.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct FloatProducts : ProductDefaults {
  using Stager = CopyStager<float>;
  using Element = float;
  using Weight = float;
  using Sum = F32;
  static constexpr int kDepth = 1;

  static AOTC_INLINE F32 Weights(const float* from) { return Load<F32>(from); }
  static AOTC_INLINE F32 Broadcast(const float* from) { return Splat(*from); }
  static AOTC_INLINE F32 Multiply(F32 sum, F32 a, F32 w) { return MulAdd(a, w, sum); }
};

template <typename Base>
struct SkippingZeros : Base {
  static constexpr bool kHasOwnLoop = false;

  static AOTC_INLINE F32 Multiply(F32 sum, F32 a, F32 w) {
    return IsEqual(w, F32{}) ? sum : MulAdd(a, w, sum);
  }
};

// For a float filter that is filled out with zeros, which meet inputs outside an output's window.
// Zero times NaN or infinity is NaN, so a tile that meets either is summed again without them.
template <typename Base>
struct WithFiller : Base {
  static constexpr bool kHasFiller = true;
  using ZeroSkipping = SkippingZeros<Base>;
};

// For weights that no near cache holds. Otherwise a panel's first tile would wait for memory, and
// the others leave it idle.
template <typename Base, int kBytes>
struct Prefetching : Base {
  static constexpr int kPrefetchBytes = kBytes;
};

struct Int8Products : ProductDefaults {
  using Stager = DotStager;
  using Element = Staged;
  using Weight = int8_t;
  using Sum = I32;
  static constexpr int kDepth = kDotDepth;

  static AOTC_INLINE I32 Weights(const int8_t* from) { return LoadWeights(from); }
  static AOTC_INLINE I32 Broadcast(const Staged* from) { return BroadcastStaged(from); }
  static AOTC_INLINE I32 Multiply(I32 sum, I32 a, I32 w) { return Dot(sum, a, w); }
};

// Writes -zero_point * (the sum of its inputs) for each pixel.
template <typename Output>
AOTC_NOINLINE void CorrectForFilterZeroPoint(const Block<Staged, Output>& where,
                                             int32_t* corrections) {
  constexpr int kPixels = 8;
  constexpr int kStep = kLanes * kDotDepth;
  const auto block = where;
  const int32_t zero_point = block.filter_zero_point;
  int8_t ones[2 * kVectorBytes];  // And then zeros, for the end of a run.
  Store(ones, Splat(int8_t{1}));
  Store(ones + kVectorBytes, Splat(int8_t{0}));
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
          for (int i = 0; i < taps.depth; i += kStep) {
            const I32 weights = LoadWeights(ones + kVectorBytes - Lesser(kStep, taps.depth - i));
            AOTC_UNROLL
            for (int m = 0; m < kPixels; ++m)
              sums[m] = Dot(sums[m], LoadStaged(inputs[m] + run + i), weights);
          }
        }
      }
      // Spare results land on the next line's, or in the room that scratch has after the last.
#if defined(AOTC_SIMD_ADD_PAIRS)
      constexpr int kBytes = 4 * Lesser(kPixels, kLanes);
      SumLanesInPlace<kLanes, kPixels>(sums);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; m += kLanes)
        StoreFirst<kBytes>(corrections + first + m, sums[m / kLanes] * -zero_point, kBytes);
#else
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        corrections[first + m] = static_cast<int32_t>(SumLanes<uint32_t>(sums[m]) * -zero_point);
      }
#endif
    }
  }
}

// For a filter with a zero point. Scratch starts with a correction for each pixel of the block.
struct OffsetInt8Products : Int8Products {
  using State = const int32_t*;

  template <typename Block>
  static AOTC_INLINE State Prepare(const Block& block, void* scratch) {
    CorrectForFilterZeroPoint(block, static_cast<int32_t*>(scratch));
    return static_cast<State>(scratch);
  }
  static AOTC_INLINE I32 Start(I32 bias, State corrections, int pixel) {
    return bias + corrections[pixel];
  }
};

// int16 inputs and int8 weights, for sums that fit in 32 bits.
struct Int16Products : ProductDefaults {
  using Stager = CopyStager<int16_t>;
  using Element = int16_t;
  using Weight = int8_t;
  using Sum = I32;
  static constexpr int kDepth = kWideDotDepth;

  static AOTC_INLINE auto Weights(const int8_t* from) { return LoadWideWeights(from); }
  static AOTC_INLINE auto Broadcast(const int16_t* from) { return BroadcastWide(from); }
  template <typename V>
  static AOTC_INLINE I32 Multiply(I32 sum, V a, V w) {
    return WideDot(sum, a, w);
  }
};

// The same for any sum, in parts that are too short to overflow.
struct LongInt16Products : Int16Products {
  using Sum = Longs;
  static constexpr bool kHasOwnLoop = true;
  static constexpr int kMostTerms = 510;

  template <typename Cursor, int kPixels, int kVectors>
  static AOTC_INLINE void SumTile(const int16_t* input, const ptrdiff_t (&offsets)[kPixels],
                                  const Taps& taps, const Cursor& cursor,
                                  Longs (&totals)[kPixels][kVectors]) {
    __builtin_memset(totals, 0, sizeof totals);
    const int8_t* weights = cursor.weights;
    for (int run = 0; run < cursor.tap_rows * taps.cols; ++run) {
      const int16_t* from =
          input + run / taps.cols * taps.row_step + run % taps.cols * taps.col_step;
      for (int done = 0; done < taps.depth; done += kMostTerms) {
        const int terms = Lesser(kMostTerms, taps.depth - done);
        I32 sums[kPixels][kVectors];
        Clear(sums);
        Accumulate<Int16Products>(from + done, offsets, {1, 1, terms, 0, 0}, 1, weights, sums);
        weights += ptrdiff_t{RoundUp(terms, kDepth)} * kVectors * kLanes;
        Longs* total = totals[0];
        ForEachSpilled(sums, kPixels, [&](const I32(&row)[kVectors]) AOTC_INLINE_LAMBDA {
          for (const I32& sum : row) {
            *total = EachLane([](int64_t a, int32_t b) { return a + b; }, *total, sum);
            ++total;
          }
        });
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_GEMM_H_
