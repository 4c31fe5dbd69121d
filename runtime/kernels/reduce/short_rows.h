// Work along rows that are much shorter than a vector. A block of rows is turned into one plane for
// each column, so that every lane has a row of its own.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_SHORT_ROWS_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_SHORT_ROWS_H_

#include "runtime/kernels/movement/copy.h"
#include "runtime/kernels/reduce/reducers.h"
#include "runtime/simd/vector_math.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kShortRowsInBlock = 64;

// Calls body(first row, count, planes) for each block of dense rows in [begin, end).
template <int kColumns, typename T, typename Body>
AOTC_INLINE void ForEachBlockOfPlanes(const T* input, int begin, int end, Body body) {
  alignas(kVectorBytes) T planes[kColumns][kShortRowsInBlock];
  for (ptrdiff_t row = begin; row < end; row += kShortRowsInBlock) {
    const int count = Lesser<int>(kShortRowsInBlock, end - row);
    PlanarRun<T, kColumns, true>{kShortRowsInBlock}.Run(count, Advance(input, row * kColumns),
                                                        &planes[0][0]);
    body(row, count, planes);
  }
}

template <int kColumns, typename Reducer>
AOTC_NOINLINE void ReduceShortRows(const Reducer& shared, const typename Reducer::Element* input,
                                   typename Reducer::Element* output, int begin, int end) {
  using T = typename Reducer::Element;
  const Reducer reducer = shared;  // A local copy, which no store can alias.
  ForEachBlockOfPlanes<kColumns>(
      input, begin, end, [&](ptrdiff_t row, int count, auto& planes) AOTC_INLINE_LAMBDA {
        ForEachVector<T>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
          auto sum = reducer.Start();
          for (const T* plane : planes) reducer.Add(sum, plane + i, access);
          reducer.Finish(sum, kColumns, Advance(output, row + i), access);
        });
      });
}

template <int kColumns>
AOTC_NOINLINE void SoftmaxOfShortRows(float beta, const float* input, float* output, int begin,
                                      int end) {
  ForEachBlockOfPlanes<kColumns>(
      input, begin, end, [&](ptrdiff_t row, int count, auto& planes) AOTC_INLINE_LAMBDA {
        ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
          F32 largest = Splat(-kInfinity);
          for (const float* plane : planes) largest = Max(ReadFloats(plane + i, access), largest);
          F32 sum = {};
          for (float* plane : planes) {
            const F32 share =
                VectorMath<true>::ExpOfNegative((ReadFloats(plane + i, access) - largest) * beta);
            Store(plane + i, share);
            sum += share;
          }
          const F32 scale = 1.0F / sum;
          for (float* plane : planes) Store(plane + i, Load<F32>(plane + i) * scale);
        });
        PlanarRun<float, kColumns, false>{kShortRowsInBlock}.Run(count, &planes[0][0],
                                                                 Advance(output, row * kColumns));
      });
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_SHORT_ROWS_H_
