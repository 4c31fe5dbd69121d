// Convolution engines for outputs of few channels, or of a number that is no multiple of a vector.
//
// One panel holds all channels. kFold neighbouring lanes share a channel and take different
// inputs, so no lane is idle; adding them up leaves the tile's pixels one after another, as they
// are in the output, and the output stage then works on whole vectors too.
//
// The weights are the biases, each in the first of its lanes; for int8, the scales for all of a
// tile's results; and then the weights.
#ifndef AOTC_RUNTIME_NARROW_GEMM_H_
#define AOTC_RUNTIME_NARROW_GEMM_H_

#include "runtime/gemm.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename Base, int kFold>
struct FoldedMath : Base {
  static AOTC_INLINE typename Base::Sum Broadcast(const typename Base::Element* from) {
    return As<typename Base::Sum>(BroadcastWords<kFold>(from));
  }
};

template <typename Math, int kPixels, int kVectors, int kFold, typename Runs>
AOTC_INLINE void MultiplyNarrowTile(
    const Block<typename Math::Element, typename Math::Output>& block, const Math& math,
    LineCursor<Math>& cursor) {
  using Sum = typename Math::Sum;
  constexpr int kChannels = kVectors * kLanes / kFold;
  constexpr int kResults = kPixels * kChannels;
  constexpr int kGroup = kVectorBytes / sizeof(typename Math::Output);  // Results in one store.
  constexpr int kGroups = (kResults + kGroup - 1) / kGroup;
  constexpr int kGroupVectors = kGroup / kLanes;
  Sum sums[kPixels][kVectors];
  SumTile<Math, kFold, Runs>(block, math, cursor, sums);
  if constexpr (kHasFiller<Math>) {
    using Exact = typename Math::ZeroSkipping;
    if (__builtin_expect(!AreFinite(sums), 0)) {
      return MultiplyOne<MultiplyNarrowTile<Exact, kPixels, kVectors, kFold, AnyRuns>>(
          block, Exact{math}, cursor);
    }
  }

  Sum flat[kPixels * kVectors];
  AOTC_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i) flat[i] = sums[i / kVectors][i % kVectors];
  FoldLanesInPlace<kFold, kPixels * kVectors>(flat);
  const auto gather = [&](int group, Sum(&values)[kGroupVectors]) AOTC_INLINE_LAMBDA {
    AOTC_UNROLL
    for (int v = 0; v < kGroupVectors; ++v) {
      values[v] = flat[Lesser(group * kGroupVectors + v, (kResults - 1) / kLanes)];
    }
  };

  // Local copies, which no store can alias.
  const Math finisher = math;
  const float* const scales = cursor.headers + kVectors * kLanes;
  const auto* const residual = cursor.residual;
  auto* const output = cursor.output;
  const int left = Runs::kRuns > 0 ? kPixels : cursor.left;
  const auto finish = [&](const Sum(&values)[kGroupVectors], int done, int count)
                          AOTC_INLINE_LAMBDA {
                            finisher.Finish(values, scales + done, Advance(residual, done),
                                            output + done, Lesser(count - done, kGroup));
                          };
  if (Math::kFinishesInRegisters && __builtin_expect(left >= kPixels, 1)) {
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
  cursor.residual = Advance(residual, kResults);
  cursor.output = Advance(output, kResults);
  NextTile<kPixels>(block, cursor);
}

template <typename Base, typename StagerType, typename StageType, int kPixels, int kVectors,
          int kFold, bool kFilled, typename Runs>
struct NarrowTile {
  using Stager = StagerType;
  using Output = typename Base::Output;
  using Stage = StageType;

  static AOTC_INLINE void Run(const Block<typename Base::Element, Output>& block,
                              const void* weights, const Stage& stage, void* /*scratch*/) {
    using Math = typename FilledIf<kFilled, FoldedMath<Base, kFold>>::Math;
    const Math math = {FoldedMath<Base, kFold>{{stage}}};
    constexpr int kWidth = kVectors * kLanes;
    constexpr int kScales = RoundUp(kPixels * kWidth / kFold, kVectorBytes / sizeof(Output));
    const int steps = RoundUp(block.taps.depth, Math::kDepth * kFold) / (Math::kDepth * kFold);
    const Panel panel = {
        static_cast<const float*>(weights), kWidth + (Math::kHeaders - 1) * kScales,
        ptrdiff_t{kWidth} * Math::kDepth * steps * block.taps.cols, 0, block.channels};
    ForEachLine<Math, kPixels>(block, panel, [&](LineCursor<Math>& cursor) AOTC_INLINE_LAMBDA {
      MultiplyLine<kPixels, (Runs::kRuns > 0),
                   MultiplyNarrowTile<Math, kPixels, kVectors, kFold, Runs>,
                   MultiplyNarrowTile<Math, kPixels, kVectors, kFold, AnyRuns>>(block, math,
                                                                                cursor);
    });
  }
};

template <int kPixels, int kVectors, int kFold, bool kResidual, bool kFilled,
          typename Runs = AnyRuns>
using NarrowFloatTile = NarrowTile<FloatMath<kResidual>, CopyStager<float>, FloatLimits, kPixels,
                                   kVectors, kFold, kFilled, Runs>;

template <int kPixels, int kVectors, int kFold, bool kResidual, typename Runs = AnyRuns>
using NarrowInt8Tile = NarrowTile<Int8Math<kResidual, false>, DotStager, Int8Stage, kPixels,
                                  kVectors, kFold, false, Runs>;

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_NARROW_GEMM_H_
