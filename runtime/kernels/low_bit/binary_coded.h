// Kernels on a float matrix that is stored as a sum of scaled planes of signs, 32 to a word.
#ifndef AOTC_RUNTIME_KERNELS_LOW_BIT_BINARY_CODED_H_
#define AOTC_RUNTIME_KERNELS_LOW_BIT_BINARY_CODED_H_

#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The signs of a few inputs index a table of all their signed sums. A wide vector holds a whole
// table, and one lane reads it from memory. Four lanes hold too little, and take one sign at a
// time.
inline constexpr int kGroupSigns = kLanes == 4 ? 1 : kLanes == 8 ? 3 : 4;
inline constexpr int kGroupEntries = kLanes == 4 ? 1 : 1 << kGroupSigns;
inline constexpr int kWordGroups = (32 + kGroupSigns - 1) / kGroupSigns;
inline constexpr int kWordEntries = kWordGroups * kGroupEntries;
inline constexpr int kChunkDepth = 256;  // The inputs whose tables exist at one time.

// `signs` has the group's in its low bits.
AOTC_INLINE F32 AddSignedSum(F32 sum, const float* table, I32 signs) {
#if !defined(AOTC_SIMD_LANES)
  return sum + table[signs & (kGroupEntries - 1)];
#elif AOTC_SIMD_LANES == 4
  constexpr int32_t kMinusOne = INT32_MIN | 0x3F800000;
  return MulAdd(BitCast<F32>(ShiftLeft(signs, 31) ^ kMinusOne), Splat(*table), sum);
#else
  return sum + Permute(Load<F32>(table), signs);
#endif
}

// For `count` inputs, and zeros up to a whole word.
inline AOTC_NOINLINE void MakeSignedSums(const float* input, int count, float* table) {
  for (int word = 0; word < count; word += 32) {
    const int last = Lesser(word + 32, count);
    for (int first = word; first < word + 32; first += kGroupSigns, table += kGroupEntries) {
      if constexpr (kGroupEntries == 1) {
        *table = first < last ? input[first] : 0;
        continue;
      }
      for (int entry = 0; entry < kGroupEntries; entry += kLanes) {
        F32 sums = {};
        AOTC_UNROLL
        for (int i = 0; i < kGroupSigns; ++i) {
          const F32 value = Splat(first + i < last ? input[first + i] : 0.0F);
          sums += ((LaneIndices() + entry) & (1 << i)) != 0 ? value : -value;
        }
        Store(table + entry, sums);
      }
    }
  }
}

// Adds one plane of a panel to totals[row][vector]. Each row has the tables of `words` words.
template <int kRows, int kVectors>
AOTC_NOINLINE void AddPlane(const float* tables, ptrdiff_t words, const int32_t* signs,
                            const float* scales, F32 (&totals)[kRows][kVectors]) {
  F32 sums[kRows][kVectors];
  AOTC_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = F32{};
  for (ptrdiff_t word = 0; word < words; ++word, signs += kVectors * kLanes) {
    I32 bits[kVectors];
    AOTC_UNROLL
    for (ptrdiff_t v = 0; v < kVectors; ++v) bits[v] = Load<I32>(signs + v * kLanes);
    AOTC_NO_UNROLL
    for (int group = 0; group < kWordGroups; ++group, tables += kGroupEntries) {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        AOTC_UNROLL
        for (int m = 0; m < kRows; ++m) {
          sums[m][v] = AddSignedSum(sums[m][v], tables + m * words * kWordEntries, bits[v]);
        }
        bits[v] >>= kGroupSigns;
      }
    }
  }
  AOTC_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const ptrdiff_t m = i / kVectors, v = i % kVectors;
    totals[m][v] = MulAdd(sums[m][v], Load<F32>(scales + v * kLanes), totals[m][v]);
  }
}

struct CodedDenseParams {
  int32_t depth;
  int32_t channels;
  int32_t input_stride;
  int32_t output_stride;
  FloatLimits limits;
};

// Computes rows [begin, end). A panel is kVectors vectors of channels, and `planes` has a count for
// each. Scales are [panel][plane][channel], and signs [chunk][panel][plane][word][channel]. Scratch
// holds the tables of a chunk for kRows rows.
template <int kRows, int kVectors>
AOTC_NOINLINE void CodedDense(const CodedDenseParams& shared, const float* input,
                              const int32_t* planes, const int32_t* signs, const float* scales,
                              const float* bias, float* output, void* scratch, int begin, int end) {
  constexpr int kWidth = kVectors * kLanes;
  const CodedDenseParams params = shared;  // A local copy, which no store can alias.
  auto* const tables = static_cast<float*>(scratch);
  for (ptrdiff_t row = begin; row < end; row += kRows) {
    const int count = Lesser<int>(kRows, end - row);
    const int32_t* next_signs = signs;
    for (int first = 0; first < params.depth; first += kChunkDepth) {
      const int depth = Lesser<int>(kChunkDepth, params.depth - first);
      const ptrdiff_t words = (depth + 31) / 32;
      for (int m = 0; m < kRows; ++m) {
        MakeSignedSums(Advance(input, (row + Lesser(m, count - 1)) * params.input_stride + first),
                       depth, tables + m * words * kWordEntries);
      }
      const float* next_scales = scales;
      for (int channel = 0; channel < params.channels; channel += kWidth) {
        F32 totals[kRows][kVectors] = {};
        for (int left = planes[channel / kWidth]; left > 0; --left) {
          AddPlane(tables, words, next_signs, next_scales, totals);
          next_signs += words * kWidth;
          next_scales += kWidth;
        }
        for (int m = 0; m < count; ++m) {
          float* const to = Advance(output, (row + m) * params.output_stride + channel);
          const float* const so_far = first == 0 ? bias + channel : to;
          ForEachVector<float>(
              Lesser<int>(kWidth, params.channels - channel),
              [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
                const F32 sum = ReadFloats(so_far + i, access) + totals[m][i / kLanes];
                access.Write(to + i, first + depth < params.depth ? sum : params.limits.Apply(sum));
              });
        }
      }
    }
  }
}

struct CodedGatherParams {
  int32_t extent;  // Of the axis that is indexed.
  int32_t length;  // Of a slice.
  int32_t planes;  // Of each slice, if they share their scales.
};

// Writes slices [begin, end). Signs are [plane][word]. Either `first_planes` says where each slice
// starts and each plane has a scale, or all slices share scales [plane][element].
template <bool kSharedScales, typename Index>
AOTC_NOINLINE void CodedGather(const CodedGatherParams& shared, const Index* indices,
                               const int32_t* first_planes, const int32_t* signs,
                               const float* scales, float* output, int begin, int end) {
  const CodedGatherParams params = shared;  // A local copy, which no store can alias.
  const ptrdiff_t words = (params.length + 31) / 32;
  const I32 lane_bits = Splat(int32_t{1}) << LaneIndices();
  for (ptrdiff_t slice = begin; slice < end; ++slice) {
    const ptrdiff_t index =
        Greater<Index>(Lesser<Index>(*Advance(indices, slice), params.extent - 1), 0);
    const ptrdiff_t first = kSharedScales ? index * params.planes : first_planes[index];
    const ptrdiff_t planes = kSharedScales ? params.planes : first_planes[index + 1] - first;
    float* const to = Advance(output, slice * params.length);
    ForEachVector<float>(params.length, [&](size_t i, auto access) AOTC_INLINE_LAMBDA {
      const int32_t* word = signs + first * words + i / 32;
      F32 sum = {};
      for (ptrdiff_t plane = 0; plane < planes; ++plane, word += words) {
        const F32 scale = kSharedScales ? ReadFloats(scales + plane * params.length + i, access)
                                        : Splat(scales[first + plane]);
        sum += ((*word >> (i % 32)) & lane_bits) != 0 ? scale : -scale;
      }
      access.Write(to + i, sum);
    });
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_LOW_BIT_BINARY_CODED_H_
