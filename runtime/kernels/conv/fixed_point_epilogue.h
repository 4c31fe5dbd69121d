// Epilogues that requantize in fixed point, as tflite-micro does. epilogue.h says what each has.
#ifndef AOTC_RUNTIME_KERNELS_CONV_FIXED_POINT_EPILOGUE_H_
#define AOTC_RUNTIME_KERNELS_CONV_FIXED_POINT_EPILOGUE_H_

#include "runtime/kernels/conv/epilogue.h"
#include "runtime/kernels/fixed_point.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// A multiplier below 2^31 for each lane, and then a shift to the right by 1 to 32 bits. With
// kRoundsTwice the product is rounded too, and halves go away from zero; otherwise they go up.
template <bool kRoundsTwice>
struct LaneScales {
  I32 multiplier;
  I32 bits;

  // With kRectified, the caller takes any negative result for zero.
  template <bool kRectified = false>
  AOTC_INLINE I32 Apply(I32 sum) const {
    if constexpr (kRectified && kSkipsNegativeSums) {
      if (Lane(sum, 0) <= 0) return I32{};
    }
    if constexpr (!kRoundsTwice) return ShiftToNearest(LowerHighProduct(sum, multiplier), bits);
    const I32 high = HighProduct(sum, multiplier);
    return ShiftToNearest(kRectified ? high : high + (high >> 31), bits);
  }
};

// For scales below a half. Header rows 1 and 2 have their LaneScales.
template <typename Out, bool kRoundsTwice>
struct FixedPointEpilogue {
  using Output = Out;
  static constexpr int kHeaderRows = 3;
  static constexpr int kSideBytes = 0;
  static constexpr bool kFinishesInRegisters = false;
  static constexpr bool kMasksCheaply = false;

  StepRounding rounding;

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows headers, const char* /*side*/,
                          Out* output, int channels) const {
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      const LaneScales<kRoundsTwice> scales = {headers.Get<I32>(1, v), headers.Get<I32>(2, v)};
      const I32 steps = scales.Apply(sums[v]) + rounding.zero_point;
      StoreLanes(output + v * kLanes, Clamped(steps, rounding.min, rounding.max), access);
    });
  }
};

// For any scales. The rows of its side operand are the bias, the multipliers, and how far each
// shifts to the right.
template <typename Out>
struct GeneralFixedPointEpilogue {
  using Output = Out;
  static constexpr int kHeaderRows = 1;
  static constexpr int kSideBytes = 4;
  static constexpr bool kFinishesInRegisters = false;
  static constexpr bool kMasksCheaply = false;

  StepRounding rounding;
  int32_t side_stride;

  template <int kVectors>
  AOTC_INLINE void Finish(const I32 (&sums)[kVectors], ChannelRows /*headers*/, const char* side,
                          Out* output, int channels) const {
    const ChannelRows rows = {reinterpret_cast<const float*>(side), side_stride};
    ForEachVectorOfPanel<kVectors>(channels, [&](int v, auto access) AOTC_INLINE_LAMBDA {
      const I32 sum = WrappingSum(sums[v], rows.Get<I32>(0, v));
      const I32 steps =
          Clamped(ScaleEachLane(sum, rows.Get<I32>(1, v), rows.Get<I32>(2, v)),
                  rounding.min - rounding.zero_point, rounding.max - rounding.zero_point);
      StoreLanes(output + v * kLanes, steps + rounding.zero_point, access);
    });
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_FIXED_POINT_EPILOGUE_H_
