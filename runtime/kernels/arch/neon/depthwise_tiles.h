// The int8 tile of runtime/kernels/depthwise/tiles.h for Arm's dot product.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_TILES_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_TILES_H_

#include "runtime/kernels/depthwise/tiles.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Four rows of eight channels are interleaved in registers, so that one dot product takes a column
// of taps. Each step gives two outputs, one above the other or else side by side. A panel has 16
// lanes, eight for each, and its terms are ordered as in runtime/kernels/depthwise/int8.h.
template <int kInputRows, int kWindowCols, int kStride, int kPixels, int kOutputRows, int kPasses,
          bool kHoldsHeaders>
struct DotDepthwiseTile {
  using Input = int8_t;
  static constexpr int kRows = kInputRows;
  static constexpr int kCols = (kPixels - 1) * kStride + kWindowCols;
  static constexpr int kHeight = kOutputRows;
  static constexpr int kWidth = kPixels;
  static constexpr int kChannels = 8;

  template <typename Epilogue>
  static AOTC_INLINE const float* Run(const int8_t* const* table, ptrdiff_t offset,
                                      const float* panel, const Epilogue& epilogue,
                                      const char* side, int8_t* output, Strides steps) {
    constexpr int kTaps = kPasses * kPlanes * kWindowCols;
    constexpr int kDistinct = 2 * kHeight;  // Outputs side by side have the same weights.
    constexpr bool kInRegisters = kTaps * kDistinct <= 12;
    constexpr int kAcross = kHeight == 2 ? 1 : 2;
    const float* const weights = panel + Epilogue::kHeaderRows * 4 * kLanes;
    I32 held[kTaps][kDistinct];
    const auto load_weights = [&](int tap) AOTC_INLINE_LAMBDA {
      AOTC_UNROLL
      for (int v = 0; v < kDistinct; ++v)
        held[tap][v] = Load<I32>(weights + (4 * tap + v) * kLanes);
    };
    AOTC_UNROLL
    for (int tap = 0; tap < kInRegisters * kTaps; ++tap) load_weights(tap);

    F32 twice[Epilogue::kHeaderRows * 4];  // Both outputs have the same headers.
    AOTC_UNROLL
    for (int i = 0; i < Epilogue::kHeaderRows * 4; ++i)
      twice[i] = Load<F32>(panel + (i & ~2) * kLanes);
    const ChannelRows headers = {kHoldsHeaders ? reinterpret_cast<const float*>(twice) : panel,
                                 4 * kLanes};

    I32 columns[kCols][kPlanes][2];
    AOTC_UNROLL
    for (int first = 0; first < kPixels; first += kAcross) {
      const int second = Lesser(first + kAcross, kPixels) - 1;
      const int loaded = first == 0 ? 0 : (first - 1) * kStride + kWindowCols;
      AOTC_UNROLL
      for (int x = 0; x < kCols; ++x) {
        if (x >= loaded && x < second * kStride + kWindowCols)
          Interleave(table + x, offset, columns[x]);
      }
      I32 sums[4];
      AOTC_UNROLL
      for (int v = 0; v < 4; ++v) sums[v] = headers.Get<I32>(0, v);
      AOTC_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        if (!kInRegisters) load_weights(tap);
        AOTC_UNROLL
        for (int v = 0; v < 4; ++v) {
          const int x = (v < 2 ? first : second) * kStride + tap % kWindowCols;
          sums[v] = Dot(sums[v], columns[x][tap / kWindowCols % kPlanes][v % 2],
                        held[tap][v % kDistinct]);
        }
      }
      Bytes two;
      epilogue.Finish(sums, headers, side, reinterpret_cast<int8_t*>(&two), kVectorBytes);
      // A spare second row has no step, so the first replaces it.
      if (kHeight == 2 || second != first)
        Store(steps.At(output, kHeight - 1, kAcross - 1), As<float64x2_t>(two)[1]);
      vst1_s8(output, vget_low_s8(two));
      output = steps.At(output, 0, kAcross);
    }
    return weights + kTaps * 4 * kLanes;
  }

 private:
  static constexpr int kPlanes = (kRows + 3) / 4;

  // Rows past the last have zero weights, so any value will do.
  static AOTC_INLINE void Interleave(const int8_t* const* column, ptrdiff_t offset,
                                     I32 (&planes)[kPlanes][2]) {
    const auto pair = [&](int row) AOTC_INLINE_LAMBDA {
      const auto load = [&](int y) AOTC_INLINE_LAMBDA {
        return vld1_s8(Advance(column[Lesser(y, kRows - 1) * kCols], offset));
      };
      int16x8_t zipped;  // The intrinsic would have the upper halves cleared first.
      __asm__("zip1 %0.16b, %1.16b, %2.16b" : "=w"(zipped) : "w"(load(row)), "w"(load(row + 1)));
      return zipped;
    };
    AOTC_UNROLL
    for (int plane = 0; plane < kPlanes; ++plane) {
      const int16x8_t upper = pair(4 * plane);
      const int16x8_t lower = 4 * plane + 2 < kRows ? pair(4 * plane + 2) : upper;
      planes[plane][0] = As<I32>(vzip1q_s16(upper, lower));
      planes[plane][1] = As<I32>(vzip2q_s16(upper, lower));
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_DEPTHWISE_TILES_H_
