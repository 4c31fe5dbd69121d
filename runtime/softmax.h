// Softmax over dense rows.
#ifndef AOTC_RUNTIME_SOFTMAX_H_
#define AOTC_RUNTIME_SOFTMAX_H_

#include "runtime/output_stage.h"
#include "runtime/simd.h"
#include "runtime/xnnpack_elementwise.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct FloatSoftmaxParams {
  int32_t depth;
  float beta;
};

// Combines a row by whole vectors, then by single values, which suits short rows too.
template <typename Vectors, typename Values>
AOTC_INLINE float FoldRow(const float* row, int depth, Vectors vectors, Values values) {
  float result = row[0];
  int i = 1;
  if (depth >= kLanes) {
    F32 partial = Load<F32>(row);
    for (i = kLanes; i + kLanes <= depth; i += kLanes)
      partial = vectors(partial, Load<F32>(row + i));
    result = FoldLanes<float>(partial, values);
  }
  for (; i < depth; ++i) result = values(result, row[i]);
  return result;
}

// row[i] = (from[i] - offset) * factor
AOTC_INLINE void ShiftAndScale(const float* from, float* row, int depth, float offset,
                               float factor) {
  int i = 0;
  for (; i + kLanes <= depth; i += kLanes) Store(row + i, (Load<F32>(from + i) - offset) * factor);
  for (; i < depth; ++i) row[i] = (from[i] - offset) * factor;
}

// Exponentials are taken over many rows at once, so short rows fill the vectors too.
template <ExpKernel* kExp>
AOTC_NOINLINE void FloatSoftmax(const FloatSoftmaxParams& params, const float* input, float* output,
                                int begin, int end) {
  const int depth = params.depth;
  const int strip = Greater(2048 / depth, 1);
  const auto plus = [](auto a, auto b) { return a + b; };
  for (ptrdiff_t top = begin; top < end; top += strip) {
    const ptrdiff_t count = Lesser<ptrdiff_t>(strip, end - top) * depth;
    const float* from = Advance(input, top * depth);
    float* to = Advance(output, top * depth);
    for (ptrdiff_t i = 0; i < count; i += depth) {
      const float largest = FoldRow(
          from + i, depth, [](F32 a, F32 b) { return Max(a, b); }, Greater<float>);
      ShiftAndScale(from + i, to + i, depth, largest, params.beta);
    }
    WithoutOverread(count, to, to, [](ptrdiff_t n, const float* x, float* y) {
      const float zero = 0;
      float sum = 0;
      kExp(n * sizeof(float), x, &zero, y, &sum, nullptr);
    });
    for (ptrdiff_t i = 0; i < count; i += depth) {
      ShiftAndScale(to + i, to + i, depth, 0, 1 / FoldRow(to + i, depth, plus, plus));
    }
  }
}

struct Int8SoftmaxParams {
  int32_t depth;
  float output_scale;
  Int8Limits limits;
};

// `table` holds int32 exponentials, by distance below the row's largest value.
inline AOTC_NOINLINE void Int8Softmax(const Int8SoftmaxParams& shared, const int8_t* input,
                                      const void* table, int8_t* output, int begin, int end) {
  const Int8SoftmaxParams params = shared;  // A local copy, which no store can alias.
  const int depth = params.depth;
  const auto* exponentials = static_cast<const int32_t*>(table);
  for (ptrdiff_t y = begin; y < end; ++y) {
    const int8_t* row = Advance(input, y * depth);
    int8_t largest = -128;
    for (int i = 0; i < depth; ++i) largest = Greater(largest, row[i]);
    int32_t sum = 0;
    for (int i = 0; i < depth; ++i) sum += exponentials[largest - row[i]];
    const float scale = Lesser(1 / (static_cast<float>(sum) * params.output_scale), 255.0F);

    for (int first = 0; first < depth; first += kVectorBytes) {
      const int count = Lesser(kVectorBytes, depth - first);
      int32_t values[kVectorBytes] = {};
      for (int i = 0; i < count; ++i) values[i] = exponentials[largest - row[first + i]];
      const Bytes result = params.limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
        return Requantize(Load<I32>(values + v * kLanes), Splat(scale));
      });
      StoreFirst<kVectorBytes>(Advance(output, y * depth + first), result, count);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SOFTMAX_H_
