// A convolution split along its input channels: each part leaves raw sums, and this adds them.
#ifndef AOTC_RUNTIME_KERNELS_CONV_PARTIAL_SUMS_H_
#define AOTC_RUNTIME_KERNELS_CONV_PARTIAL_SUMS_H_

#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Each row of the input holds that row of every part in turn.
template <typename Epilogue>
struct SumPartsParams {
  int32_t parts;
  int32_t width;
  int32_t channels;
  Strides output;
  Epilogue epilogue;
};

// The epilogue takes the bias from `side`.
template <typename Epilogue, typename Sum>
AOTC_NOINLINE void SumParts(const SumPartsParams<Epilogue>& params, const Sum* sums,
                            const void* side, typename Epilogue::Output* output, int begin,
                            int end) {
  const ptrdiff_t part_size = ptrdiff_t{params.width} * params.channels;
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < params.width; ++x) {
      const Sum* pixel =
          Advance(sums, y * params.parts * part_size + ptrdiff_t{x} * params.channels);
      ForEachVector<Sum>(params.channels, [&](ptrdiff_t channel, auto access) {
        Lanes<Sum> total[1] = {};
        for (int part = 0; part < params.parts; ++part) {
          total[0] += LoadLanes(pixel + part * part_size + channel, access);
        }
        params.epilogue.Finish(total, {}, static_cast<const char*>(side) + 4 * channel,
                               params.output.At(output, y, x) + channel, LaneCount(access));
      });
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_PARTIAL_SUMS_H_
