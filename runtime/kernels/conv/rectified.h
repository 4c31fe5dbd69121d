// A float convolution engine that skips the zeros in its input, which a ReLU leaves many of.
//
// One pixel's sums fill the registers, and each input that is not zero adds its row of weights.
// Every product then needs a load, so the terms go in chunks whose weights stay in the first-level
// cache while all the pixels of a block use them. The terms add up in their usual order.
#ifndef AOTC_RUNTIME_KERNELS_CONV_RECTIFIED_H_
#define AOTC_RUNTIME_KERNELS_CONV_RECTIFIED_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Bit i says whether values[i] is not +0.
template <int kCount>
AOTC_INLINE uint64_t NonzeroBits(const float* values) {
  if constexpr (kCount > 32) {
    return NonzeroBits<32>(values) | NonzeroBits<kCount - 32>(values + 32) << 32;
  } else {
    const I32 lane_bits = BitCast<I32>(Unsigned(Splat(int32_t{1})) << Unsigned(LaneIndices()));
    I32 bits = {};
    AOTC_UNROLL
    for (int i = 0; i < kCount; i += kLanes) {
      const I32 x = kCount - i >= kLanes ? Load<I32>(values + i)
                                         : LoadFirst<I32>(values + i, 4 * (kCount - i));
      bits |= (x != 0) & ShiftLeft(lane_bits, i);
    }
    return SumLanes<uint32_t>(bits);
  }
}

// Each run of kDepth terms is cut into chunks of kChunk. The weights are panels of kVectors, but
// for the last. Scratch holds each pixel's sums, unless there is one chunk, and then the chunks'
// bits.
// kCold is for weights that no near cache holds. No prefetcher foresees reads in this order.
template <typename Epilogue, int kVectors, int kChannels, int kDepth, int kChunk, bool kCold>
struct RectifiedGemm {
  using Stager = CopyStager<float>;
  using Output = float;

  static AOTC_NOINLINE void Run(const Block<float, float>& block, const void* weights,
                                const Epilogue& epilogue, void* scratch) {
    constexpr int kWidth = kVectors * kLanes, kLastWidth = (kChannels - 1) % kWidth + 1;
    const int runs = block.taps.rows * block.taps.cols;
    const ptrdiff_t pixels = ptrdiff_t{block.lines} * block.pixels;
    auto* const sums = static_cast<F32*>(scratch);
    auto* const masks =
        reinterpret_cast<uint64_t*>(runs > 1 || kDepth > kChunk ? sums + pixels * kVectors : sums);
    uint64_t* next = masks;
    ForEachChunk(block, [&](const float* input, int count, bool /*last*/) AOTC_INLINE_LAMBDA {
      constexpr int kRest = (kDepth - 1) % kChunk + 1;
      (count == kChunk ? FindNonzeros<kChunk> : FindNonzeros<kRest>)(block, input, next);
      next += pixels;
    });

    const auto* panel = static_cast<const float*>(weights);
    int channel = 0;
    for (; channel + kWidth <= kChannels; channel += kWidth)
      panel = Panel<kWidth>(block, panel, channel, epilogue, masks, sums);
    if constexpr (kLastWidth < kWidth)
      Panel<kLastWidth>(block, panel, channel, epilogue, masks, sums);
  }

 private:
  template <typename Visit>
  static AOTC_INLINE void ForEachChunk(const Block<float, float>& block, Visit visit) {
    const Taps& taps = block.taps;
    for (int row = 0; row < taps.rows; ++row) {
      for (int col = 0; col < taps.cols; ++col) {
        AOTC_NO_UNROLL
        for (int first = 0; first < kDepth; first += kChunk) {
          visit(block.input + row * taps.row_step + col * taps.col_step + first,
                Lesser(kChunk, kDepth - first),
                row + 1 == taps.rows && col + 1 == taps.cols && first + kChunk >= kDepth);
        }
      }
    }
  }

  template <int kCount>
  static AOTC_NOINLINE void FindNonzeros(const Block<float, float>& given, const float* input,
                                         uint64_t* masks) {
    const auto block = given;  // A local copy, which no store can alias.
    for (int line = 0; line < block.lines; ++line) {
      for (int x = 0; x < block.pixels; ++x)
        *masks++ = NonzeroBits<kCount>(block.input_strides.At(input, line, x));
    }
  }

  // Returns the next panel.
  template <int kUsed>
  static AOTC_NOINLINE const float* Panel(const Block<float, float>& given, const float* headers,
                                          int channel, const Epilogue& shared,
                                          const uint64_t* masks, F32* kept) {
    constexpr int kCount = (kUsed + kLanes - 1) / kLanes, kWidth = kCount * kLanes;
    const auto block = given;
    const Epilogue epilogue = shared;
    const float* weights = headers + Epilogue::kHeaderRows * kWidth;
    const float* starts = headers;
    ptrdiff_t start_step = 0;
    const int lines_ahead = kCold ? kChunk * kWidth / 16 / (block.lines * block.pixels) + 1 : 0;
    ForEachChunk(block, [&](const float* input, int count, bool last) AOTC_INLINE_LAMBDA {
      F32* keep = kept;
      const char* ahead = reinterpret_cast<const char*>(weights + count * kWidth);
      for (int line = 0; line < block.lines; ++line) {
        for (int x = 0; x < block.pixels; ++x, starts += start_step, keep += kCount) {
          for (int i = 0; i < lines_ahead; ++i, ahead = Advance(ahead, 64))
            __builtin_prefetch(ahead, 0, 2);
          F32 sums[kCount];
          AOTC_UNROLL
          for (int v = 0; v < kCount; ++v) sums[v] = Load<F32>(starts + v * kLanes);
          AddRows(*masks++, block.input_strides.At(input, line, x), weights, sums);
          if (last) {
            epilogue.Finish(
                sums, {headers, kWidth},
                Advance(block.side_strides.At(block.side, line, x), channel * Epilogue::kSideBytes),
                block.output_strides.At(block.output, line, x) + channel, kUsed);
            continue;
          }
          AOTC_UNROLL
          for (int v = 0; v < kCount; ++v) Store(keep + v, sums[v]);
        }
      }
      weights += count * kWidth;
      starts = reinterpret_cast<const float*>(kept);
      start_step = kWidth;
    });
    return weights;
  }

  template <int kCount>
  static AOTC_INLINE void AddRows(uint64_t mask, const float* input, const float* weights,
                                  F32 (&sums)[kCount]) {
    AOTC_NO_UNROLL
    for (; mask != 0; mask &= mask - 1) {
      const size_t term = __builtin_ctzll(mask);
      const float* row = weights + term * kCount * kLanes;
      __asm__("" : "+r"(row));  // Intel's cores split an operand that has an index.
      const F32 value = Splat(input[term]);
      AOTC_UNROLL
      for (int v = 0; v < kCount; ++v)
        sums[v] = MulAdd(value, Load<F32>(row + v * kLanes), sums[v]);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_RECTIFIED_H_
