// The int8 tile of runtime/kernels/depthwise/tiles.h for AVX2.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_AVX2_DEPTHWISE_TILES_H_
#define AOTC_RUNTIME_KERNELS_ARCH_AVX2_DEPTHWISE_TILES_H_

#include "runtime/kernels/depthwise/tiles.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Two rows of eight channels are interleaved in a register, so that one multiplication takes two
// taps. Each byte becomes the high half of a word, which is quicker than to extend its sign.
//
// A panel has eight lanes for each row of outputs, and its terms are int16, ordered
// as in runtime/kernels/depthwise/int8.h.
template <int kInputRows, int kWindowCols, int kStride, int kPixels, int kOutputRows>
struct PairDepthwiseTile {
  using Input = int8_t;
  static constexpr int kRows = kInputRows;
  static constexpr int kCols = (kPixels - 1) * kStride + kWindowCols;
  static constexpr int kHeight = kOutputRows;
  static constexpr int kWidth = kPixels;
  static constexpr int kChannels = kLanes;

  template <typename Epilogue>
  static AOTC_INLINE const float* Run(const int8_t* const* table, ptrdiff_t offset,
                                      const float* panel, const Epilogue& epilogue,
                                      const char* side, int8_t* output, Strides steps) {
    I32 sums[kSums] = {};
    const float* weights = panel + Epilogue::kHeaderRows * kHeight * kLanes;
    // The last plane goes first and apart, to spare it the additions to zero.
    constexpr int kFirstRows = 2 - kRows % 2;
    const auto* last = weights + (kRows - 1) / 2 * kPlaneWords;
    AddColumns<0, kFirstRows == 2>(table + (kRows - kFirstRows) * kCols, offset, last, sums);
    AOTC_NO_UNROLL
    for (; weights != last; table += 2 * kCols, weights += kPlaneWords)
      AddColumns<0, true>(table, offset, weights, sums);
    Finish<0>(sums, {panel, kHeight * kLanes}, epilogue, side, output, steps);
    return last + kPlaneWords;
  }

 private:
  static constexpr int kSums = kPixels * kHeight;
  static constexpr int kPlaneWords = kWindowCols * kHeight * kLanes;

  // From column kX on. A row without a partner has weights of zero for it.
  template <int kX, bool kPaired>
  static AOTC_INLINE void AddColumns(const int8_t* const* pixels, ptrdiff_t offset,
                                     const float* weights, I32 (&sums)[kSums]) {
    const auto load = [&](int row) AOTC_INLINE_LAMBDA {
      return _mm256_set1_epi64x(Load<int64_t>(Advance(pixels[row * kCols + kX], offset)));
    };
    const I32 to_words = (I32{0, 1, 2, 3, 4, 5, 6, 7} * 0x01000100) + 0x08800080;
    const auto pairs = As<I32>(_mm256_shuffle_epi8(
        kPaired ? _mm256_blend_epi32(load(0), load(1), 0xCC) : load(0), As<Raw>(to_words)));
    AOTC_UNROLL
    for (int i = 0; i < kSums; ++i) {
      const int col = kX - i / kHeight * kStride;
      if (col < 0 || col >= kWindowCols) continue;
      sums[i] = Dot(sums[i], pairs, Load<I32>(weights + (col * kHeight + i % kHeight) * kLanes));
    }
    if constexpr (kSums + kWindowCols * kHeight > 13) ForgetMemory();  // The weights would spill.
    if constexpr (kX + 1 < kCols) AddColumns<kX + 1, kPaired>(pixels, offset, weights, sums);
  }

  // Four sums narrow to one vector, of which each output takes a quarter.
  template <int kFirst, typename Epilogue>
  static AOTC_INLINE void Finish(const I32 (&sums)[kSums], ChannelRows headers,
                                 const Epilogue& epilogue, const char* side, int8_t* output,
                                 Strides steps) {
    constexpr int kCount = Lesser(kSums - kFirst, 4);
    I32 group[4];
    F32 scales[4];
    AOTC_UNROLL
    for (int i = 0; i < 4; ++i) {
      group[i] = WrappingSum(sums[kFirst + i % kCount] >> 8, headers.Get<I32>(0, 0));
      scales[i] = headers.Get<F32>(1, 0);
    }
    Bytes results;
    epilogue.Finish(group, {reinterpret_cast<const float*>(scales), 0}, side,
                    reinterpret_cast<int8_t*>(&results), kVectorBytes);
    // A spare second row has no step, so the first replaces it.
    AOTC_UNROLL
    for (int i = kCount - 1; i >= 0; --i) {
      const auto half = As<__m128>(i < 2 ? _mm256_castsi256_si128(As<Raw>(results))
                                         : _mm256_extracti128_si256(As<Raw>(results), 1));
      Store(steps.At(output, i % kHeight, i / kHeight), As<__m128d>(half)[i % 2]);
    }
    if constexpr (kFirst + 4 < kSums)
      Finish<kFirst + 4>(sums, headers, epilogue, side, steps.At(output, 0, 4 / kHeight), steps);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_AVX2_DEPTHWISE_TILES_H_
