// Kernels on 4-bit integers, which are stored two to a byte.
#ifndef AOTC_RUNTIME_KERNELS_LOW_BIT_INT4_H_
#define AOTC_RUNTIME_KERNELS_LOW_BIT_INT4_H_

#include "runtime/kernels/conv/dynamic_range.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct Int4Params {
  int32_t values;
  int32_t row_bytes;  // Packed. The last row may have fewer.
};

// Calls pairs(first byte, access) for the whole bytes of rows [begin, end), and single(value) for
// the rest. Pairs of values move as halfwords, which some CPUs cannot do at an odd address.
template <typename Pairs, typename Single>
AOTC_INLINE void ForEachInt4Pair(Int4Params params, const int8_t* values, int begin, int end,
                                 Pairs pairs, Single single) {
  const ptrdiff_t first = ptrdiff_t{begin} * params.row_bytes;
  const ptrdiff_t limit = Lesser<ptrdiff_t>(2 * ptrdiff_t{end} * params.row_bytes, params.values);
  const ptrdiff_t paired = reinterpret_cast<uintptr_t>(values) % 2 == 0 ? limit / 2 : first;
  ForEachVector<float>(paired - first, [&](ptrdiff_t i, auto access)
                                           AOTC_INLINE_LAMBDA { pairs(first + i, access); });
  for (ptrdiff_t i = 2 * paired; i < limit; ++i) single(i);
}

inline AOTC_NOINLINE void PackInt4(const Int4Params& params, const int8_t* values, uint8_t* bytes,
                                   int begin, int end) {
  ForEachInt4Pair(
      params, values, begin, end,
      [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
        const I32 pair =
            LoadLanes(reinterpret_cast<const int16_t*>(Advance(values, 2 * i)), access);
        StoreLanes(Advance(bytes, i), (pair & 0x0F) | ((pair >> 4) & 0xF0), access);
      },
      [&](ptrdiff_t i) {
        uint8_t& byte = *Advance(bytes, i / 2);
        const int bits = *Advance(values, i) & 0x0F;
        byte = static_cast<uint8_t>(i % 2 == 0 ? bits : byte | (bits << 4));
      });
}

inline AOTC_NOINLINE void UnpackInt4(const Int4Params& params, const uint8_t* bytes, int8_t* values,
                                     int begin, int end) {
  const auto low = [](auto bits) AOTC_INLINE_LAMBDA { return ((bits & 0x0F) ^ 8) - 8; };
  ForEachInt4Pair(
      params, values, begin, end,
      [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
        const I32 byte = LoadLanes(Advance(bytes, i), access);
        StoreLanes(reinterpret_cast<int16_t*>(Advance(values, 2 * i)),
                   low(byte >> 4) * 256 + (low(byte) & 0xFF), access);
      },
      [&](ptrdiff_t i) {
        *Advance(values, i) = static_cast<int8_t>(low(*Advance(bytes, i / 2) >> (i % 2 * 4)));
      });
}

struct BlockwiseParams {
  int32_t depth;
  int32_t channels;
  int32_t input_stride;
  int32_t output_stride;
  FloatLimits limits;
  int32_t block;  // A multiple of 8.
};

// A row of the input, quantized. Stored weights are greater by 8, which `starts` makes up for.
struct BlockwiseRow {
  static constexpr int32_t kStagingOffset = kDotUnsigned ? 128 : 0;

  const Staged* staged;
  const int32_t* starts;  // Of each block's sum.
  ItemRange range;

  // Takes its memory from the front of `scratch`, and uses `depth` more bytes for a while.
  static AOTC_NOINLINE BlockwiseRow Of(const BlockwiseParams& params, const float* input,
                                       char*& scratch) {
    const ptrdiff_t blocks = params.depth / params.block;
    auto* const staged = reinterpret_cast<Staged*>(scratch);
    auto* const starts = reinterpret_cast<int32_t*>(staged + RoundUp(params.depth, kVectorBytes));
    scratch = reinterpret_cast<char*>(starts + RoundUp(static_cast<int>(blocks), kLanes));
    auto* const bytes = reinterpret_cast<int8_t*>(scratch);
    ItemRange range;
    QuantizeItems({params.depth, false}, input, bytes, &range, 0, 1);
    ForEachVector<int8_t>(params.depth, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreStaged(staged + i, access.template Read<Bytes>(bytes + i));
    });
    for (ptrdiff_t block = 0; block < blocks; ++block) {
      I32 sum = {};
      ForEachVector<float>(params.block, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
        sum += LoadLanes(bytes + block * params.block + i, access);
      });
      starts[block] = -8 * (SumLanes<int32_t>(sum) + kStagingOffset * params.block);
    }
    return {staged, starts, range};
  }
};

// Sets totals[row][vector] to the scaled sums of all blocks of a panel, and returns their end.
template <int kRows, int kVectors>
AOTC_NOINLINE const int8_t* MultiplyBlocks(const BlockwiseRow (&rows)[kRows], ptrdiff_t depth,
                                           ptrdiff_t size, const int8_t* weights,
                                           F32 (&totals)[kRows][kVectors]) {
  constexpr int32_t kLow = kDotDepth == 4 ? 0x0F0F0F0F : kDotDepth == 2 ? 0x000F000F : 0x0F;
  F32 scaled[kRows][kVectors];
  AOTC_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) scaled[i / kVectors][i % kVectors] = F32{};
  for (ptrdiff_t k = 0, block = 0; k < depth; ++block) {
    I32 sums[kRows][kVectors];
    AOTC_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = Splat(rows[i / kVectors].starts[block]);
    }
    const ptrdiff_t last = k + size;
    AOTC_NO_UNROLL
    do {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v, weights += ptrdiff_t{kLanes} * kDotDepth) {
        const I32 both = LoadWeights(weights), low = both & kLow, high = (both >> 4) & kLow;
        AOTC_UNROLL
        for (int m = 0; m < kRows; ++m) {
          sums[m][v] = Dot(sums[m][v], BroadcastStaged(rows[m].staged + k), low);
          sums[m][v] = Dot(sums[m][v], BroadcastStaged(rows[m].staged + k + kDotDepth), high);
        }
      }
      k += ptrdiff_t{2} * kDotDepth;
    } while (k < last);
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v, weights += kVectorBytes) {
      AOTC_UNROLL
      for (int m = 0; m < kRows; ++m) {
        scaled[m][v] = MulAdd(ToFloat(sums[m][v]), Load<F32>(weights), scaled[m][v]);
      }
    }
  }
  AOTC_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    totals[i / kVectors][i % kVectors] = scaled[i / kVectors][i % kVectors];
  }
  return weights;
}

// Computes rows [begin, end). A panel is kVectors vectors of channels. For each block it has
// kDotDepth bytes for each channel in turn, with that many weights in their low halves and the next
// in their high halves, until the block is done; and then a float scale for each channel. It ends
// with the sum of each channel's scaled weights.
template <int kRows, int kVectors>
AOTC_NOINLINE void BlockwiseDense(const BlockwiseParams& shared, const float* input,
                                  const int8_t* panels, const float* bias, float* output,
                                  void* scratch, int begin, int end) {
  constexpr int kWidth = kVectors * kLanes;
  const BlockwiseParams params = shared;  // A local copy, which no store can alias.
  for (ptrdiff_t row = begin; row < end; row += kRows) {
    const int count = Lesser<int>(kRows, end - row);
    char* free = static_cast<char*>(scratch);
    BlockwiseRow rows[kRows];
    for (int m = 0; m < kRows; ++m) {
      rows[m] = m < count ? BlockwiseRow::Of(params,
                                             Advance(input, (row + m) * params.input_stride), free)
                          : rows[0];
    }
    const int8_t* next = panels;
    for (int channel = 0; channel < params.channels;
         channel += kWidth, next += sizeof(float) * kWidth) {
      F32 totals[kRows][kVectors];
      next = MultiplyBlocks(rows, params.depth, params.block, next, totals);
      for (int m = 0; m < count; ++m) {
        const ItemRange range = rows[m].range;
        const auto zero = static_cast<float>(range.zero_point + BlockwiseRow::kStagingOffset);
        float* const to = Advance(output, (row + m) * params.output_stride + channel);
        ForEachVector<float>(
            Lesser<int>(kWidth, params.channels - channel),
            [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
              const F32 steps = totals[m][i / kLanes] - Load<F32>(next + 4 * i) * zero;
              const F32 sum = steps * range.scale + ReadFloats(bias + channel + i, access);
              access.Write(to + i, params.limits.Apply(sum));
            });
      }
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_LOW_BIT_INT4_H_
