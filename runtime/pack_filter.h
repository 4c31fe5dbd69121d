// Lays a filter out for runtime/patch_gemm.h. The compiler calls this for a constant filter, and
// generated code for any other.
#ifndef AOTC_RUNTIME_PACK_FILTER_H_
#define AOTC_RUNTIME_PACK_FILTER_H_

#include "runtime/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// A packed matrix is a list of panels of `width` channels. A panel of integers starts with each
// channel's sum, as an int32. Then come `step` weights for each channel in turn, and the next
// `step`, with zeros past the last weight and the last channel.
struct PanelShape {
  int32_t width;
  int32_t step;
  int32_t header_bytes;
  int32_t bytes;
};

// The filter is [matrices, channels, rows, cols, depth], with any strides.
struct PackParams {
  int32_t shape[5];
  int32_t strides[5];
  PanelShape panel;
};

template <typename T>
AOTC_INLINE void PackPanel(const PackParams& params, const T* filter, int channels, char* to) {
  const PanelShape panel = params.panel;
  const ptrdiff_t channel_stride = params.strides[1];
  if (panel.step > 1 || channels < panel.width) __builtin_memset(to, 0, panel.bytes);
  T* const weights = reinterpret_cast<T*>(to + panel.header_bytes);
  T* column = weights;
  int phase = 0;
  for (ptrdiff_t row = 0; row < params.shape[2]; ++row) {
    for (ptrdiff_t col = 0; col < params.shape[3]; ++col) {
      const T* from = Advance(filter, row * params.strides[2] + col * params.strides[3]);
      for (int k = params.shape[4]; k > 0; --k, from = Advance(from, params.strides[4])) {
        if (channel_stride == 1 && panel.step == 1) {
          __builtin_memcpy(column, from, channels * sizeof(T));
        } else {
          for (ptrdiff_t c = 0; c < channels; ++c) {
            column[c * panel.step + phase] = from[c * channel_stride];
          }
        }
        if (++phase < panel.step) continue;
        phase = 0;
        column += panel.width * panel.step;
      }
    }
  }
  if (panel.header_bytes == 0) return;
  if (phase > 0) column += panel.width * panel.step;
  for (ptrdiff_t c = 0; c < channels; ++c) {
    uint32_t sum = 0;
    for (const T* at = weights; at < column; at += panel.width * panel.step) {
      for (int i = 0; i < panel.step; ++i) sum += static_cast<int32_t>(at[c * panel.step + i]);
    }
    Store(to + 4 * c, sum);
  }
}

// Packs matrices [begin, end).
template <typename T>
AOTC_NOINLINE void PackFilter(const PackParams& shared, const T* filter, uint8_t* packed, int begin,
                              int end) {
  const PackParams params = shared;  // A local copy, which no store can alias.
  const int channels = params.shape[1];
  const int width = params.panel.width;
  const ptrdiff_t panels = (channels + width - 1) / width;
  for (ptrdiff_t matrix = begin; matrix < end; ++matrix) {
    for (ptrdiff_t panel = 0; panel < panels; ++panel) {
      PackPanel(
          params, Advance(filter, matrix * params.strides[0] + panel * width * params.strides[1]),
          Lesser<int>(width, channels - panel * width),
          reinterpret_cast<char*>(Advance(packed, (matrix * panels + panel) * params.panel.bytes)));
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_PACK_FILTER_H_
