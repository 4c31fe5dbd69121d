// Depthwise convolution from the input where it lies. A tile is a few channels of
// several outputs in a row, which share their loads. It finds its inputs in a table of pointers,
// and those for padding point at a pixel of zero points.
//
// The weights are a panel for each group of channels, and then that pixel. The last group and the
// last tile of a row overlap those before them, so none is partly empty. With dilation the stride
// is 1, and the outputs of a tile are as far apart as its taps.
#ifndef AOTC_RUNTIME_KERNELS_DEPTHWISE_TILES_H_
#define AOTC_RUNTIME_KERNELS_DEPTHWISE_TILES_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Given only MulAdd, gcc loads too far ahead and spills.
AOTC_INLINE void AddProductNow(F32& sum, F32 a, F32 b) {
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)
  __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
#else
  sum = MulAdd(a, b, sum);
#if defined(__x86_64__) && defined(AOTC_SIMD_LANES)
  __asm__ volatile("" ::"v"(sum));
#endif
#endif
}

template <int kWindowRows, int kWindowCols, int kStride, int kPixels, int kVectors>
struct FloatDepthwiseTile {
  using Input = float;
  static constexpr int kRows = kWindowRows;
  static constexpr int kCols = (kPixels - 1) * kStride + kWindowCols;
  static constexpr int kHeight = 1;
  static constexpr int kWidth = kPixels;
  static constexpr int kChannels = kVectors * kLanes;

  // Returns the next panel.
  template <typename Epilogue>
  static AOTC_INLINE const float* Run(const float* const* table, ptrdiff_t offset,
                                      const float* panel, const Epilogue& epilogue,
                                      const char* side, float* output, Strides steps) {
    F32 sums[kPixels][kVectors];
    AOTC_UNROLL
    for (int i = 0; i < kPixels * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = LoadAgain<F32>(panel, i % kVectors);
    }
    const float* weights = panel + Epilogue::kHeaderRows * kChannels;
    AOTC_NO_UNROLL
    for (int row = 0; row < kRows; ++row, table += kCols) {
      F32 values[kCols][kVectors], taps[kWindowCols][kVectors];
      AddColumns<-kAhead>(table, Advance(table[0], offset), offset, weights, values, taps, sums);
      weights += kWindowCols * kChannels;
    }
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m, output = steps.At(output, 0, 1)) {
      epilogue.Finish(sums[m], {panel, kChannels}, side, output, kChannels);
    }
    return weights;
  }

 private:
  // Columns that are loaded before their turn, if registers allow. An in-order core would wait.
#if defined(__aarch64__)
  static constexpr int kLiveTaps = Lesser(kWindowCols, kCols - kWindowCols + kStride + 1);
  static constexpr int kAhead = (kPixels + kLiveTaps + 2) * kVectors <= 32 ? 1 : 0;
#else
  static constexpr int kAhead = 0;
#endif

  // From column kX on. A tap is loaded with the first column that needs it, so a long window takes
  // no more registers than the tile has outputs.
  template <int kX>
  static AOTC_INLINE void AddColumns(const float* const* pixels, const float* next,
                                     ptrdiff_t offset, const float* weights,
                                     F32 (&values)[kCols][kVectors],
                                     F32 (&taps)[kWindowCols][kVectors],
                                     F32 (&sums)[kPixels][kVectors]) {
    constexpr int kLoaded = kX + kAhead;
    if constexpr (kLoaded < kCols) LoadVectors(next, values[kLoaded]);
    if constexpr (kLoaded + 1 < kCols) {
      next = pixels[kLoaded + 1];
      if constexpr (kAhead > 0)
        __asm__ volatile("" : "+r"(next));  // Its pointer comes earlier still.
    }
    if constexpr (kLoaded < kWindowCols) {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v)
        taps[kLoaded][v] = Load<F32>(weights + kLoaded * kChannels + v * kLanes);
    }
    if constexpr (kX >= 0) {
      AOTC_UNROLL
      for (int i = 0; i < kPixels * kVectors; ++i) {
        const int m = i / kVectors, v = i % kVectors, col = kX - m * kStride;
        if (col < 0 || col >= kWindowCols) continue;
        AddProductNow(sums[m][v], values[kX][v], taps[col][v]);
      }
    }
    if constexpr (kX + 1 < kCols)
      AddColumns<kX + 1>(pixels, Advance(next, offset), offset, weights, values, taps, sums);
  }
};

// Fills a table of `rows` rows. Those from `used` on count as padding.
template <int kCols, typename T>
AOTC_NOINLINE void PointAtTile(const ConvGeometry& conv, const T* input, const T* padding, int top,
                               int left, int used, int rows, const T** table) {
  uint64_t inside = 0;
  AOTC_UNROLL
  for (int x = 0; x < kCols; ++x) {
    inside |= uint64_t{conv.cols.Holds(left + x * conv.cols.dilation)} << x;
  }
  const Axis axis = conv.rows;
  const Strides strides = conv.input;
  const ptrdiff_t step = ptrdiff_t{strides.pixel} * conv.cols.dilation;
  for (int row = 0; row < rows; ++row, top += axis.dilation) {
    const uint64_t mask = row < used && axis.Holds(top) ? inside : 0;
    const T* pixel = strides.At(input, top, left);
    AOTC_UNROLL
    for (int x = 0; x < kCols; ++x, pixel = Advance(pixel, step)) {
      *table++ = (mask >> x & 1) != 0 ? pixel : padding;
    }
  }
}

template <typename Epilogue>
struct DepthwiseTilesParams {
  ConvGeometry geometry;
  int32_t padding_offset;  // Where the panels end, in bytes.
  Epilogue epilogue;
};

// Computes output rows [begin, end).
template <typename Tile, typename Epilogue>
AOTC_NOINLINE void DepthwiseTiles(const DepthwiseTilesParams<Epilogue>& params,
                                  const typename Tile::Input* input, const void* weights,
                                  const void* side, typename Epilogue::Output* output, int begin,
                                  int end) {
  using T = typename Tile::Input;
  const ConvGeometry conv = params.geometry;  // Local copies, which no store can alias.
  const Epilogue epilogue = params.epilogue;
  const auto* padding =
      reinterpret_cast<const T*>(static_cast<const char*>(weights) + params.padding_offset);
  const int apart = conv.cols.dilation;
  const int last_start = conv.cols.output - 1 - (Tile::kWidth - 1) * apart;
  const ptrdiff_t last_group = conv.channels - Tile::kChannels;
  const T* table[Tile::kRows * Tile::kCols];
  ptrdiff_t pointed = 0;  // Where its tile starts.
  bool moves = false;     // With no padding in it, it serves other tiles by an offset.

  for (int y = begin; y < end; y += Tile::kHeight) {
    const bool whole = end - y >= Tile::kHeight;
    const int top = conv.rows.Start(y);
    const bool rows_inside =
        whole && top >= 0 && top + (Tile::kRows - 1) * conv.rows.dilation < conv.rows.input;
    const Strides steps = {whole ? conv.output.row : 0, conv.output.pixel * apart};
    for (int last = last_start; last > last_start - apart; --last) {
      for (int x = apart == 1 ? 0 : last % apart;; x = Lesser(x + Tile::kWidth * apart, last)) {
        const int left = conv.cols.Start(x);
        const bool inside =
            rows_inside && left >= 0 && left + (Tile::kCols - 1) * apart < conv.cols.input;
        const ptrdiff_t start =
            ptrdiff_t{top} * conv.input.row + ptrdiff_t{left} * conv.input.pixel;
        if (!inside || !moves) {
          PointAtTile<Tile::kCols>(params.geometry, input, padding, top, left,
                                   whole ? Tile::kRows : conv.rows.size, Tile::kRows, table);
          pointed = start;
        }
        moves = inside;
        const ptrdiff_t offset = start - pointed;
        auto* const to = conv.output.At(output, y, x);
        const auto* panel = static_cast<const float*>(weights);
        for (ptrdiff_t channel = 0; channel < conv.channels; channel += Tile::kChannels) {
          const ptrdiff_t group = Lesser(channel, last_group);
          panel = Tile::Run(table, offset + group, panel, epilogue, static_cast<const char*>(side),
                            Advance(to, group), steps);
        }
        if (x == last) break;
      }
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_DEPTHWISE_TILES_H_
