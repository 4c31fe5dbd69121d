// Lays a filter out for any of our engines. The compiler calls this for a constant filter, and
// generated code for any other.
//
// A packed matrix is a list of panels of channels. A panel has header rows, with a 32-bit value for
// each channel. Then come `step` terms for each channel in turn, then the next `step`, and so on.
// Panels are filled to a whole word, and spare channels with zeros.
#ifndef AOTC_RUNTIME_KERNELS_CONV_PACK_FILTER_H_
#define AOTC_RUNTIME_KERNELS_CONV_PACK_FILTER_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int32_t kFillerTerm = INT32_MIN;

struct PanelLayout {
  int32_t width;
  int32_t last_width;
  int32_t step;   // The last step has fewer if the terms run out.
  int32_t terms;  // Filler included.
  int32_t filler;
  int32_t rows_before;
  int32_t rows_after;  // Header rows that follow the terms.

  constexpr ptrdiff_t Bytes(ptrdiff_t channels, ptrdiff_t term_bytes) const {
    return 4 * ((rows_before + rows_after) * channels + (channels * terms * term_bytes + 3) / 4);
  }
  constexpr ptrdiff_t MatrixBytes(int channels, ptrdiff_t term_bytes) const {
    return (channels - 1) / width * Bytes(width, term_bytes) + Bytes(last_width, term_bytes);
  }
};

struct PackParams {
  PanelLayout layout;
  int32_t channels;  // In one matrix.
  int32_t matrix_stride;
  int32_t channel_stride;
  int32_t header_matrix_stride;
  int32_t header_row_stride;
  int32_t zero_point;  // Of the filter. Terms that are widened lose it.
  // Integers add the sum of a channel's weights, times this, to its first header.
  int32_t sum_factor;
};

template <typename From, typename To>
inline constexpr bool kHasDotSteps = kDotDepth > 1 && sizeof(From) == 1 && sizeof(To) == 1 &&
                                     From(-1) < 0;

// One step of a dot product's terms, none of them filler, which make a word for each channel.
AOTC_INLINE void PackDotStep(const int8_t* from, const int32_t* order, ptrdiff_t channel_stride,
                             int channels, int8_t* to) {
  int32_t offsets[kDotDepth];
  bool adjacent = true;
  AOTC_UNROLL
  for (int i = 0; i < kDotDepth; ++i) adjacent &= (offsets[i] = order[i]) == order[0] + i;
  const int8_t* const stop = to + ptrdiff_t{channels} * kDotDepth;
  for (; adjacent && to != stop; to += kDotDepth, from = Advance(from, channel_stride))
    __builtin_memcpy(to, from + offsets[0], kDotDepth);
  for (; to != stop; to += kDotDepth, from = Advance(from, channel_stride)) {
    AOTC_UNROLL
    for (int i = 0; i < kDotDepth; ++i) to[i] = from[offsets[i]];
  }
}

template <typename From, typename To>
AOTC_INLINE void PackTerms(const PackParams& params, const From* filter, const int32_t* order,
                           int channels, int width, To* to) {
  const PanelLayout& layout = params.layout;
  const ptrdiff_t channel_stride = params.channel_stride;
  for (int first = 0; first < layout.terms; first += layout.step) {
    const ptrdiff_t step = Lesser(layout.step, layout.terms - first);
    int i = 0;
    if constexpr (kHasDotSteps<From, To>) {
      bool whole = step == kDotDepth;
      for (int k = 0; whole && k < kDotDepth; ++k) whole = order[first + k] != kFillerTerm;
      if (whole) {
        PackDotStep(reinterpret_cast<const int8_t*>(filter), order + first, channel_stride,
                    channels, reinterpret_cast<int8_t*>(to));
        i = kDotDepth;
      }
    }
    for (; i < step; ++i) {
      const From* from = Advance(filter, order[first + i]);
      if (order[first + i] == kFillerTerm) {
        for (ptrdiff_t c = 0; c < channels; ++c) to[c * step + i] = static_cast<To>(layout.filler);
      } else if constexpr (sizeof(To) > sizeof(From)) {
        for (ptrdiff_t c = 0; c < channels; ++c) {
          to[c * step + i] = static_cast<To>(from[c * channel_stride] - params.zero_point);
        }
      } else if (channel_stride == 1 && step == 1) {
        __builtin_memcpy(to, from, channels * sizeof(To));
      } else {
        for (ptrdiff_t c = 0; c < channels; ++c) to[c * step + i] = from[c * channel_stride];
      }
    }
    to += width * step;
  }
}

template <typename From>
AOTC_INLINE uint32_t SumOfWeights(const PackParams& params, const From* channel,
                                  const int32_t* order) {
  uint32_t sum = 0;
  for (int i = 0; i < params.layout.terms; ++i) {
    if (order[i] != kFillerTerm) sum += static_cast<int32_t>(channel[order[i]]) - params.zero_point;
  }
  return sum;
}

// Adds the same for every channel of a panel that is in whole vectors. `excess` is what the
// stored terms have more: the filler, and a zero point for each of the others.
AOTC_INLINE bool AddSumsByDot(const PackParams& params, int32_t excess, int width, uint8_t* panel) {
  const PanelLayout& layout = params.layout;
  if (layout.step != kDotDepth || layout.terms % kDotDepth != 0 || width % kLanes != 0)
    return false;
  const Staged ones[] = {1, 1, 1, 1};
  const auto* terms =
      reinterpret_cast<const int8_t*>(panel) + ptrdiff_t{4} * layout.rows_before * width;
  for (ptrdiff_t c = 0; c < width; c += kLanes) {
    I32 sum = Splat(-excess);
    for (ptrdiff_t i = 0; i < layout.terms; i += kDotDepth)
      sum = Dot(sum, BroadcastStaged(ones), LoadWeights(terms + i * width + c * kDotDepth));
    Store(panel + 4 * c,
          WrappingSum(Load<I32>(panel + 4 * c), WrappingProduct(sum, Splat(params.sum_factor))));
  }
  return true;
}

// Packs matrices [begin, end). `order` has the offset of each term within a channel of the filter.
template <typename To, typename From>
AOTC_NOINLINE void PackFilter(const PackParams& shared, const From* filter, const int32_t* order,
                              const int32_t* headers, uint8_t* packed, int begin, int end) {
  const PackParams params = shared;  // A local copy, which no store can alias.
  const PanelLayout& layout = params.layout;
  uint8_t* panel = Advance(packed, begin * layout.MatrixBytes(params.channels, sizeof(To)));
  int32_t excess = 0;
  for (int i = 0; kHasDotSteps<From, To> && i < layout.terms; ++i)
    excess += order[i] == kFillerTerm ? layout.filler : params.zero_point;
  for (ptrdiff_t matrix = begin; matrix < end; ++matrix) {
    for (ptrdiff_t first = 0; first < params.channels; first += layout.width) {
      const int channels = Lesser<int>(layout.width, params.channels - first);
      const int width = first + layout.width < params.channels ? layout.width : layout.last_width;
      const ptrdiff_t bytes = layout.Bytes(width, sizeof(To));
      const From* from =
          Advance(filter, matrix * params.matrix_stride + first * params.channel_stride);
      if (channels < width) __builtin_memset(panel, 0, bytes);
      PackTerms(params, from, order, channels, width,
                reinterpret_cast<To*>(panel + ptrdiff_t{4} * layout.rows_before * width));
      const int rows = layout.rows_before + layout.rows_after;
      for (ptrdiff_t row = 0; row < rows; ++row) {
        __builtin_memcpy(
            panel + (row < layout.rows_before ? 4 * row * width : bytes - 4 * (rows - row) * width),
            headers + matrix * params.header_matrix_stride + row * params.header_row_stride + first,
            size_t{4} * channels);
      }
      const bool summed = params.sum_factor == 0 ||
                          (kHasDotSteps<From, To> && AddSumsByDot(params, excess, width, panel));
      for (ptrdiff_t c = 0; !summed && c < channels; ++c) {
        const uint32_t sum = SumOfWeights(params, Advance(from, c * params.channel_stride), order);
        Store(panel + 4 * c, Load<uint32_t>(panel + 4 * c) + sum * params.sum_factor);
      }
      panel += bytes;
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_PACK_FILTER_H_
