// Float softmax over dense rows.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_SOFTMAX_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_SOFTMAX_H_

#include "runtime/simd/vector_math.h"
#include "runtime/xnnpack/elementwise.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct FloatSoftmaxParams {
  int32_t depth;
  float beta;
};

// row[i] = (from[i] - offset) * factor, where `row` may be `from`. The last vector overlaps the
// one before, since a partial store would stall the next row's loads.
AOTC_INLINE void ShiftAndScale(const float* from, float* row, int depth, float offset,
                               float factor) {
  if (depth < kLanes) {
    for (int i = 0; i < depth; ++i) row[i] = (from[i] - offset) * factor;
    return;
  }
  const auto map = [&](F32 x)
                       AOTC_INLINE_LAMBDA { return Times(Minus(x, Splat(offset)), Splat(factor)); };
  const F32 last = Load<F32>(from + depth - kLanes);
  for (int i = 0; i + kLanes < depth; i += kLanes) {
    Store(row + i, map(Load<F32>(from + i)));
  }
  Store(row + depth - kLanes, map(last));
}

// For rows of a vector or more: three passes, where XNNPACK's exponential would need five.
template <bool kHasBeta>
AOTC_NOINLINE void SoftmaxOfLongRows(const FloatSoftmaxParams& params, const float* input,
                                     float* output, int begin, int end) {
  const int depth = params.depth;
  const float beta = kHasBeta ? params.beta : 1;
  const int last = depth - kLanes;
  const int repeated = RoundUp(last, kLanes) - last;  // Lanes of the last vector.
  for (ptrdiff_t y = begin; y < end; ++y) {
    const float* from = Advance(input, y * depth);
    float* to = Advance(output, y * depth);
    const float largest = LargestOf(from, depth);
    const auto share = [&](int i) AOTC_INLINE_LAMBDA {
      return VectorMath<true>::ExpOfNegative((Load<F32>(from + i) - largest) * beta);
    };
    const F32 tail = share(last);
    F32 sum = LaneIndices() < repeated ? F32{} : tail;
    for (int i = 0; i < last; i += kLanes) {
      const F32 shares = share(i);
      Store(to + i, shares);
      sum += shares;
    }
    const float scale = 1 / SumLanes<float>(sum);
    CopyEachVector(to, RoundUp(last, kLanes),
                   [&](ptrdiff_t i, Bytes shares, auto /*access*/)
                       AOTC_INLINE_LAMBDA { Store(to + i, BitCast<F32>(shares) * scale); });
    Store(to + last, tail * scale);
  }
}

// Exponentials are taken over many rows at once, so short rows fill the vectors too.
template <ExpKernel* kExp>
AOTC_NOINLINE void FloatSoftmax(const FloatSoftmaxParams& params, const float* input, float* output,
                                int begin, int end) {
  const int depth = params.depth;
  const int strip = Greater(2048 / depth, 1);
  for (ptrdiff_t top = begin; top < end; top += strip) {
    const ptrdiff_t count = Lesser<ptrdiff_t>(strip, end - top) * depth;
    const float* from = Advance(input, top * depth);
    float* to = Advance(output, top * depth);
    for (ptrdiff_t i = 0; i < count; i += depth) {
      ShiftAndScale(from + i, to + i, depth, LargestOf(from + i, depth), params.beta);
    }
    WithoutOverread(count, to, to, [](ptrdiff_t n, const float* x, float* y) {
      const float zero = 0;
      float sum = 0;
      kExp(n * sizeof(float), x, &zero, y, &sum, nullptr);
    });
    for (float* row = to; row < to + count; row += depth) {
      F32 sum = {};
      ForEachVector<float>(depth, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
        sum = Plus(sum, ReadFloats(row + i, access));
      });
      ShiftAndScale(row, row, depth, 0, 1 / SumLanes<float>(sum));
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_SOFTMAX_H_
