// Convolution engines for outputs of few channels, or of a number that is no multiple of a vector.
//
// One panel holds all channels. kLanesPerChannel neighbouring lanes share a channel and take
// different inputs, so no lane is idle; adding them up leaves the tile's pixels one after another,
// as they are in the output, and the epilogue then works on whole vectors too.
//
// The weights are the biases, each in the first of its lanes; the header rows that the epilogue
// reads, for all of a tile's results; and then the weights.
#ifndef AOTC_RUNTIME_KERNELS_CONV_NARROW_GEMM_H_
#define AOTC_RUNTIME_KERNELS_CONV_NARROW_GEMM_H_

#include "runtime/kernels/conv/gemm.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Only dynamic range reads row 0 again.
template <typename Epilogue>
inline constexpr int kFirstRowRead = kSideHasZeroPoint<Epilogue> ? 0 : 1;

template <typename Base, int kLanesInChannel>
struct SplitLanes : Base {
  static constexpr int kLanesPerChannel = kLanesInChannel;

  static AOTC_INLINE typename Base::Sum Broadcast(const typename Base::Element* from) {
    return As<typename Base::Sum>(BroadcastWords<kLanesPerChannel>(from));
  }
};

template <typename Products, typename Epilogue, int kPixels, int kVectors, typename Runs>
AOTC_INLINE void MultiplyNarrowTile(const BlockOf<Products, Epilogue>& block,
                                    CursorOf<Products, Epilogue>& cursor) {
  using Sum = typename Products::Sum;
  constexpr int kLanesPerChannel = Products::kLanesPerChannel;
  constexpr int kChannels = kVectors * kLanes / kLanesPerChannel;
  constexpr int kResults = kPixels * kChannels;
  constexpr int kGroup = kVectorBytes / sizeof(typename Epilogue::Output);  // Results in one store.
  constexpr int kGroups = (kResults + kGroup - 1) / kGroup;
  constexpr int kGroupVectors = kGroup / kLanes;
  Sum sums[kPixels][kVectors];
  SumTile<Products, Runs>(block, cursor, sums);
  if constexpr (Products::kHasFiller) {
    if (__builtin_expect(!AreFinite(sums), 0)) {
      return MultiplyOne<MultiplyNarrowTile<typename Products::ZeroSkipping, Epilogue, kPixels,
                                            kVectors, GeneralRuns>>(block, cursor);
    }
  }

  Sum flat[kPixels * kVectors];
  AOTC_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i) flat[i] = sums[i / kVectors][i % kVectors];
  SumLanesInPlace<kLanesPerChannel, kPixels * kVectors>(flat);
  const auto gather = [&](int group, Sum(&values)[kGroupVectors]) AOTC_INLINE_LAMBDA {
    AOTC_UNROLL
    for (int v = 0; v < kGroupVectors; ++v) {
      values[v] = flat[Lesser(group * kGroupVectors + v, (kResults - 1) / kLanes)];
    }
  };

  // Local copies, which no store can alias.
  const Epilogue epilogue = *cursor.epilogue;
  const float* const rows =
      Advance(cursor.headers, kVectors * kLanes - kFirstRowRead<Epilogue> * kGroups * kGroup);
  const char* const side = cursor.side;
  auto* const output = cursor.output;
  const int left = Runs::kWithinLine ? kPixels : cursor.left;
  const auto finish = [&](const Sum(&values)[kGroupVectors], int done, int count)
                          AOTC_INLINE_LAMBDA {
                            epilogue.Finish(values, {Advance(rows, done), kGroups * kGroup},
                                            Advance(side, done * Epilogue::kSideBytes),
                                            output + done, Lesser(count - done, kGroup));
                          };
  if (Epilogue::kFinishesInRegisters && __builtin_expect(left >= kPixels, 1)) {
    AOTC_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      Sum values[kGroupVectors];
      gather(group, values);
      finish(values, group * kGroup, kResults);
    }
  } else {
    Sum spilled[kGroups][kGroupVectors];
    AOTC_UNROLL
    for (int group = 0; group < kGroups; ++group) gather(group, spilled[group]);
    int count = Lesser(left, kPixels) * kChannels;
    __asm__("" : "+r"(count));  // Keeps the loop rolled.
    for (int group = 0; group * kGroup < count; ++group)
      finish(spilled[group], group * kGroup, count);
  }
  cursor.side = Advance(side, kResults * Epilogue::kSideBytes);
  cursor.output = Advance(output, kResults);
  NextTile<kPixels>(block, cursor);
}

template <typename Products, typename Epilogue, int kPixels, int kVectors,
          typename Runs = GeneralRuns>
struct NarrowTile {
  using Stager = typename Products::Stager;
  using Output = typename Epilogue::Output;

  static AOTC_INLINE void Run(const BlockOf<Products, Epilogue>& block, const void* weights,
                              const Epilogue& epilogue, void* /*scratch*/) {
    constexpr int kWidth = kVectors * kLanes;
    constexpr int kStep = Products::kDepth * Products::kLanesPerChannel;
    constexpr int kScales =
        RoundUp(kPixels * kWidth / Products::kLanesPerChannel, kVectorBytes / sizeof(Output));
    CursorOf<Products, Epilogue> cursor;
    cursor.epilogue = &epilogue;
    cursor.headers = static_cast<const float*>(weights);
    MultiplyPanel<
        kPixels,
        MultiplyLine<kPixels, Runs, MultiplyNarrowTile<Products, Epilogue, kPixels, kVectors, Runs>,
                     MultiplyNarrowTile<Products, Epilogue, kPixels, kVectors, GeneralRuns>,
                     BlockOf<Products, Epilogue>, CursorOf<Products, Epilogue>>>(
        block, cursor, 0, kWidth + (Epilogue::kHeaderRows - kFirstRowRead<Epilogue>)*kScales,
        ptrdiff_t{kWidth / Products::kLanesPerChannel} * RoundUp(block.taps.depth, kStep) *
            block.taps.cols);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_NARROW_GEMM_H_
